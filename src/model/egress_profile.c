#include "model/egress_profile.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#define EXEMPTIONS_KEY "tls_interception_exemptions"

/* With a policy and its secrets, what the operator adds must fit in one message to a gateway. */
#define OPERATOR_TEXT_MAX (64 * KIB)

void egress_grant_clear(struct egress_grant *grant) {
    destination_list_clear(&grant->allow);
    destination_list_clear(&grant->exemptions);
    egress_ceiling_clear(&grant->ceiling);
}

static int load(const char *text, const char *source, json_t **ret_value, struct error *error) {
    TRY(place_load(text, source, ret_value, error));
    if (*ret_value && json_dumpb(*ret_value, NULL, 0, JSON_COMPACT) > OPERATOR_TEXT_MAX)
        return error_set(error, ERROR_INVALID, "%s is over %zu KiB", source,
                         OPERATOR_TEXT_MAX / KIB);
    return 0;
}

static bool is_profile_name(const char *name) {
    return *name && strlen(name) <= EGRESS_PROFILE_NAME_MAX &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

static int read_exact_list(const struct place *object, const char *key, size_t least,
                           struct destination_list *list, struct error *error) {
    struct place array = place_member(object, key);
    TRY(place_array(&array, least, DESTINATIONS_MAX, error));
    TRY(destination_list_from_json(array.value, array.name, DESTINATIONS_MAX, list, error));

    for (size_t i = 0; i < list->count; i++) {
        struct place item = place_item(&array, i);
        if (list->items[i].kind == DESTINATION_WILDCARD)
            return place_invalid(error, &item, "is a wildcard; a profile takes ip, cidr or domain");
    }
    return 0;
}

static int read_profile(const struct place *root, const char *name, struct egress_profile *profile,
                        struct error *error) {
    struct place object = place_member(root, name);
    if (!is_profile_name(name))
        return place_invalid(error, &object,
                             "must be named with 1 to %d lowercase letters, digits and hyphens",
                             EGRESS_PROFILE_NAME_MAX);
    text_copy(profile->name, sizeof profile->name, name);

    TRY(place_object(&object, KEYS("default", "allow", EXEMPTIONS_KEY), error));
    struct place is_default = place_member(&object, "default");
    TRY(place_boolean(&is_default, &profile->is_default, error));
    TRY(read_exact_list(&object, "allow", 1, &profile->grant.allow, error));
    return read_exact_list(&object, EXEMPTIONS_KEY, 0, &profile->grant.exemptions, error);
}

static int compare_profiles(const void *a, const void *b) {
    return strcmp(((const struct egress_profile *)a)->name,
                  ((const struct egress_profile *)b)->name);
}

int egress_profiles_parse(const char *text, const char *source,
                          struct egress_profiles *ret_profiles, struct error *error) {
    *ret_profiles = (struct egress_profiles){0};
    json_auto_t *object = NULL;
    TRY(load(text, source, &object, error));
    if (!object)
        return 0;

    struct place root = place_root(object, source);
    TRY(place_object(&root, NULL, error));
    if (json_object_size(object) > EGRESS_PROFILES_MAX)
        return place_invalid(error, &root, "has over %d profiles", EGRESS_PROFILES_MAX);

    ret_profiles->items = NEW_ARRAY(struct egress_profile, json_object_size(object));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        TRY(read_profile(&root, name, &ret_profiles->items[ret_profiles->count++], error));
    }
    qsort(ret_profiles->items, ret_profiles->count, sizeof *ret_profiles->items, compare_profiles);
    return 0;
}

int egress_exemptions_parse(const char *text, const char *source, struct destination_list *list,
                            struct error *error) {
    json_auto_t *array = NULL;
    TRY(load(text, source, &array, error));
    return destination_list_from_json(array, source, DESTINATIONS_MAX, list, error);
}

const struct egress_profile *egress_profiles_find(const struct egress_profiles *profiles,
                                                  const char *name) {
    for (size_t i = 0; i < profiles->count; i++)
        if (text_equal(profiles->items[i].name, name))
            return &profiles->items[i];
    return NULL;
}

/* Notes the sign that the header gives each profile. */
static int read_header(const struct egress_profiles *profiles, const char *header,
                       char signs[EGRESS_PROFILES_MAX], struct error *error) {
    AUTO_FREE char *copy = text_duplicate(header);
    char *rest = copy;
    for (const char *token; (token = strsep(&rest, " "));) {
        if ((*token != '+' && *token != '-') || !is_profile_name(token + 1))
            return field_invalid(
                error, EGRESS_PROFILES_HEADER,
                "must be +name or -name, with single spaces between; not \"%.80s\"", token);

        const struct egress_profile *profile = egress_profiles_find(profiles, token + 1);
        if (!profile)
            return field_invalid(error, EGRESS_PROFILES_HEADER, "names the unknown profile \"%s\"",
                                 token + 1);

        char *sign = &signs[profile - profiles->items];
        if (*sign)
            return field_invalid(error, EGRESS_PROFILES_HEADER, "%s \"%s\"",
                                 *sign == *token ? "repeats" : "both adds and removes", token + 1);
        *sign = *token;
    }
    return 0;
}

int egress_profiles_choose(const struct egress_profiles *profiles, const char *header,
                           char **ret_choice, struct error *error) {
    char signs[EGRESS_PROFILES_MAX] = {0};
    TRY(read_header(profiles, header, signs, error));

    AUTO(buffer_clear) struct buffer choice = BUFFER_WITH_LIMIT(OPERATOR_TEXT_MAX);
    for (size_t i = 0; i < profiles->count; i++)
        if (signs[i] ? signs[i] == '+' : profiles->items[i].is_default)
            buffer_append_format(&choice, "%s%s", choice.length > 0 ? " " : "",
                                 profiles->items[i].name);
    *ret_choice = text_duplicate(buffer_text(&choice));
    return 0;
}

int egress_profiles_grant(const struct egress_profiles *profiles, const char *choice,
                          struct egress_grant *grant, struct error *error) {
    AUTO_FREE char *copy = choice && *choice ? text_duplicate(choice) : NULL;
    char *rest = copy;
    int result = 0;
    for (const char *name; (name = strsep(&rest, " "));) {
        const struct egress_profile *profile = egress_profiles_find(profiles, name);
        if (profile) {
            destination_list_add_all(&grant->allow, &profile->grant.allow);
            destination_list_add_all(&grant->exemptions, &profile->grant.exemptions);
        } else {
            result = error_set(error, ERROR_UNAVAILABLE,
                               "the egress profile \"%s\" is no longer configured; the operator "
                               "must put it back in SPACE_EGRESS_PROFILES",
                               name);
        }
    }
    return result;
}

void egress_profiles_clear(struct egress_profiles *profiles) {
    for (size_t i = 0; i < profiles->count; i++)
        egress_grant_clear(&profiles->items[i].grant);
    free(TAKE_STRUCT(*profiles).items);
}
