#include "model/organisation_limits.h"

#include "base/buffer.h"
#include "base/text.h"
#include "model/credential.h"

#define ARN_KEY "aws_secret_arn_prefix"
#define NAMES_SIZE_MAX ((size_t)EGRESS_PROFILES_MAX * (EGRESS_PROFILE_NAME_MAX + 1))

/* The largest that every reader of JSON holds exactly. */
#define QUOTA_MAX (((int64_t)1 << 53) - 1)

static const char *const quotas[QUOTA_COUNT + 1] = {"sandboxes", "memory_mib", "stored_bytes"};

const char *quota_name(enum quota quota) {
    return quotas[quota];
}

const char *stored_part_name(enum stored_part part) {
    static const char *const parts[STORED_PART_COUNT] = {"snapshots", "sandboxes", "volumes",
                                                         "templates"};
    return parts[part];
}

static int read_quotas(const struct place *root, struct organisation_limits *limits,
                       struct error *error) {
    struct place object = place_member(root, "quotas");
    if (!object.value)
        return 0;

    TRY(place_object(&object, quotas, error));
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
        struct place member = place_member(&object, quotas[quota]);
        TRY(place_integer(&member, 0, QUOTA_MAX, &limits->quotas[quota], error));
    }
    return 0;
}

static int read_ceiling(const struct place *root, char **ret_text, struct error *error) {
    struct place object = place_member(root, "egress_ceiling");
    AUTO(egress_ceiling_clear) struct egress_ceiling ceiling = {0};
    TRY(egress_ceiling_from_json(&object, &ceiling, error));

    json_auto_t *normal = egress_ceiling_to_json(&ceiling);
    *ret_text = normal ? json_dumps(normal, JSON_COMPACT) : NULL;
    if (*ret_text && strlen(*ret_text) > EGRESS_CEILING_SIZE_MAX)
        return place_invalid(error, &object, "is over %zu KiB", EGRESS_CEILING_SIZE_MAX / KIB);
    return 0;
}

static void add_word(struct buffer *words, const char *word) {
    buffer_append_format(words, "%s%s", words->length > 0 ? " " : "", word);
}

static int read_profiles(const struct place *root, const struct egress_profiles *offered,
                         char **ret_names, struct error *error) {
    struct place array = place_member(root, "egress_profiles");
    int count = TRY(place_array(&array, 0, EGRESS_PROFILES_MAX, error));
    AUTO(buffer_clear) struct buffer names = BUFFER_WITH_LIMIT(NAMES_SIZE_MAX);

    for (int i = 0; i < count; i++) {
        struct place item = place_item(&array, (size_t)i);
        char name[EGRESS_PROFILE_NAME_MAX + 1];
        TRY(place_text(&item, name, sizeof name, error));
        if (!egress_profiles_find(offered, name))
            return place_invalid(error, &item, "names the unknown profile \"%s\"", name);
        add_word(&names, name);
    }
    *ret_names = array.value ? text_duplicate(buffer_text(&names)) : NULL;
    return 0;
}

int organisation_limits_from_json(json_t *object, const struct egress_profiles *offered,
                                  struct organisation_limits *ret_limits, struct error *error) {
    *ret_limits = NO_ORGANISATION_LIMITS;
    struct place root = place_root(object, "");
    TRY(place_object(&root, KEYS("quotas", "egress_ceiling", "egress_profiles", ARN_KEY), error));
    TRY(read_quotas(&root, ret_limits, error));
    TRY(read_ceiling(&root, &ret_limits->ceiling, error));
    TRY(read_profiles(&root, offered, &ret_limits->profiles, error));

    struct place prefix = place_member(&root, ARN_KEY);
    TRY(place_optional_text(&prefix, CREDENTIAL_ARN_MAX, &ret_limits->arn_prefix, error));
    if (ret_limits->arn_prefix && !text_after(ret_limits->arn_prefix, "arn:"))
        return place_invalid(error, &prefix, "must begin with \"arn:\"");
    return 0;
}

static json_t *split_words(const char *words) {
    json_t *array = json_array();
    AUTO_FREE char *copy = *words ? text_duplicate(words) : NULL;
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, " "));)
        json_array_append_new(array, json_string(word));
    return array;
}

json_t *organisation_limits_to_json(const struct organisation_limits *limits) {
    json_t *numbers = json_object();
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
        int64_t limit = limits->quotas[quota];
        json_object_set_new(numbers, quotas[quota],
                            limit == QUOTA_UNLIMITED ? json_null() : json_integer(limit));
    }
    return json_pack("{s:o, s:o?, s:o?, s:s?}", "quotas", numbers, "egress_ceiling",
                     limits->ceiling ? json_loads(limits->ceiling, 0, NULL) : NULL,
                     "egress_profiles", limits->profiles ? split_words(limits->profiles) : NULL,
                     ARN_KEY, limits->arn_prefix);
}

bool organisation_limits_have_quotas(const struct organisation_limits *limits) {
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        if (limits->quotas[quota] != QUOTA_UNLIMITED)
            return true;
    return false;
}

static bool permits(const struct organisation_limits *limits, const char *profile) {
    if (!limits->profiles)
        return true;
    AUTO_FREE char *all = text_format(" %s ", limits->profiles);
    AUTO_FREE char *one = text_format(" %s ", profile);
    return strstr(all, one) != NULL;
}

char *organisation_limits_narrow(const struct organisation_limits *limits, const char *choice) {
    AUTO(buffer_clear) struct buffer left = BUFFER_WITH_LIMIT(NAMES_SIZE_MAX);
    AUTO_FREE char *copy = text_duplicate(choice);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, " "));)
        if (permits(limits, name))
            add_word(&left, name);
    return text_duplicate(buffer_text(&left));
}

int organisation_limits_check_profiles(const struct organisation_limits *limits, const char *header,
                                       struct error *error) {
    AUTO_FREE char *copy = text_duplicate(header);
    char *rest = copy;
    for (const char *token; (token = strsep(&rest, " "));)
        if (*token == '+' && !permits(limits, token + 1))
            return error_set_detail(error, ERROR_FORBIDDEN, "field", EGRESS_PROFILES_HEADER,
                                    "your organisation may not use the egress profile \"%.80s\"; "
                                    "an operator can permit it",
                                    token + 1);
    return 0;
}

void organisation_limits_clear(struct organisation_limits *limits) {
    free(TAKE_POINTER(limits->ceiling));
    free(TAKE_POINTER(limits->profiles));
    free(TAKE_POINTER(limits->arn_prefix));
}
