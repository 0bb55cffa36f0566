#include "base/text.h"
#include "cli/admin/accounts.h"
#include "cli/text/output.h"
#include "cli/text/user_json.h"
#include "model/organisation_limits.h"

#define LIMITS ADMIN_API "/orgs/%s/limits"
#define NONE "none"

static int fetch(struct invocation *invocation, const char *part, struct organisation_id *ret_id,
                 json_t **ret_reply, struct error *error) {
    struct remote *remote = &invocation->remote;
    TRY(account_find_organisation(remote, invocation->settings->organisation, ret_id, error));
    return remote_get(remote, ret_reply, error, ADMIN_API "/orgs/%s/%s", ret_id->text, part);
}

static int request_show(struct invocation *invocation, struct error *error) {
    static const struct column columns[] = {
        {.heading = "sandboxes", .path = "quotas.sandboxes"},
        {.heading = "memory_mib", .path = "quotas.memory_mib"},
        {.heading = "stored_bytes", .path = "quotas.stored_bytes", .format = cell_bytes},
        {.heading = "egress_ceiling", .path = "egress_ceiling"},
        {.heading = "egress_profiles", .path = "egress_profiles"},
        {.heading = "aws_secret_arn_prefix", .path = "aws_secret_arn_prefix"},
        {0},
    };
    struct organisation_id id;
    json_auto_t *limits = NULL;
    TRY(fetch(invocation, "limits", &id, &limits, error));
    if (invocation->settings->json)
        output_json(limits);
    else
        table_print_fields(columns, limits, stdout);
    return EXIT_SUCCESS;
}

static int parse_amount(enum quota quota, const char *text, json_t **ret_value,
                        struct error *error) {
    static const char units[] = "KMGT";
    size_t length = strspn(text, "0123456789");
    const char *unit = quota == QUOTA_STORED_BYTES && text[length] && !text[length + 1]
                           ? strchr(units, text[length])
                           : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;

    uint64_t number = 0;
    AUTO_FREE char *digits = unit ? text_from_bytes(text, length) : text_duplicate(text);
    if (!text_to_unsigned(digits, (uint64_t)INT64_MAX >> shift, &number))
        return error_set(error, ERROR_INVALID,
                         "%s must be a whole number%s, or \"" NONE "\"; not \"%s\"",
                         quota_name(quota),
                         quota == QUOTA_STORED_BYTES ? " with an optional K, M, G or T" : "", text);
    uint64_t amount = number << shift;
    *ret_value = json_integer((json_int_t)amount);
    return 0;
}

static json_t *split_names(const char *text) {
    json_t *names = json_array();
    AUTO_FREE char *copy = *text ? text_duplicate(text) : NULL;
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, ","));)
        json_array_append_new(names, json_string(name));
    return names;
}

/* Carries out one NAME=VALUE on `limits`. Without them it only checks, and so reads no file. */
static int assign(json_t *limits, const char *operand, struct error *error) {
    const char *text = strchr(operand, '=');
    if (!text)
        return error_set(error, ERROR_INVALID, "\"%s\" is not NAME=VALUE", operand);
    AUTO_FREE char *name = text_from_bytes(operand, (size_t)(text++ - operand));

    enum quota quota = 0;
    while (quota < QUOTA_COUNT && !text_equal(name, quota_name(quota)))
        quota++;

    json_auto_t *value = NULL;
    if (quota < QUOTA_COUNT) {
        if (!text_equal(text, NONE))
            TRY(parse_amount(quota, text, &value, error));
    } else if (text_equal(name, "egress_ceiling")) {
        if (limits && !text_equal(text, NONE))
            TRY(user_json_read(text, &value, error));
    } else if (text_equal(name, "egress_profiles")) {
        value = text_equal(text, "all") ? NULL : split_names(text_equal(text, NONE) ? "" : text);
    } else if (text_equal(name, "aws_secret_arn_prefix")) {
        value = text_equal(text, NONE) ? NULL : json_string(text);
    } else {
        return error_set(error, ERROR_INVALID, "there is no limit called \"%s\"", name);
    }

    if (limits)
        json_object_set(quota < QUOTA_COUNT ? json_object_get(limits, "quotas") : limits, name,
                        value ?: json_null());
    return 0;
}

static int check_set(const struct settings *settings, struct error *error) {
    for (size_t i = 0; i < settings->operands.count; i++)
        TRY(assign(NULL, settings->operands.items[i], error));
    return 0;
}

static int request_set(struct invocation *invocation, struct error *error) {
    struct organisation_id id;
    json_auto_t *limits = NULL;
    TRY(fetch(invocation, "limits", &id, &limits, error));
    for (char *const *operand = invocation->operands; *operand; operand++)
        TRY(assign(limits, *operand, error));

    AUTO_FREE char *path = text_format(LIMITS, id.text);
    TRY(remote_send(&invocation->remote, "PUT", path, limits, NULL, error));
    return EXIT_SUCCESS;
}

static void add_row(json_t *rows, const char *name, const json_t *used, const json_t *quota,
                    bool are_bytes) {
    char *(*format)(const json_t *value) = are_bytes ? cell_bytes : cell_plain;
    AUTO_FREE char *first = json_is_integer(used) ? format(used) : NULL;
    AUTO_FREE char *second = json_is_integer(quota) ? format(quota) : NULL;
    json_array_append_new(
        rows, json_pack("{s:s, s:s*, s:s*}", "name", name, "used", first, "quota", second));
}

static int request_usage(struct invocation *invocation, struct error *error) {
    static const struct column columns[] = {
        {.heading = "WHAT", .path = "name"},
        {.heading = "USED", .path = "used"},
        {.heading = "QUOTA", .path = "quota"},
        {0},
    };
    struct organisation_id id;
    json_auto_t *usage = NULL;
    TRY(fetch(invocation, "usage", &id, &usage, error));
    if (invocation->settings->json) {
        output_json(usage);
        return EXIT_SUCCESS;
    }

    json_auto_t *rows = json_array();
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
        const json_t *measure = json_object_get(usage, quota_name(quota));
        add_row(rows, quota_name(quota), json_object_get(measure, "used"),
                json_object_get(measure, "quota"), quota == QUOTA_STORED_BYTES);

        const char *part = NULL;
        json_t *bytes = NULL;
        json_object_foreach(json_object_get(measure, "parts"), part, bytes) {
            AUTO_FREE char *name = text_format("  %s", part);
            add_row(rows, name, bytes, NULL, true);
        }
    }
    const json_t *in_bucket = json_object_get(usage, "bucket_bytes");
    if (json_integer_value(in_bucket) > 0)
        add_row(rows, "bucket_bytes", in_bucket, NULL, true);
    output_list(invocation->settings, columns, rows);
    return EXIT_SUCCESS;
}

const struct verb quota_verbs[] = {
    {
        .name = "admin quota show",
        .aliases = "admin quota inspect",
        .summary = "Show the limits that an organisation has",
        .example = "berth admin quota show --org acme",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON,
        .request = request_show,
    },
    {
        .name = "admin quota set",
        .operands = "NAME=VALUE...",
        .summary = "Change some of an organisation's limits",
        .notes = "sandboxes=N, memory_mib=N, stored_bytes=N[K|M|G|T]    or none\n"
                 "egress_ceiling=FILE                                   or none\n"
                 "egress_profiles=NAME,NAME                             or all, or none\n"
                 "aws_secret_arn_prefix=ARN                             or none\n",
        .example = "berth admin quota set --org acme sandboxes=100 stored_bytes=500G",
        .groups = SETTINGS_ORGANISATION,
        .check = check_set,
        .request = request_set,
    },
    {
        .name = "admin usage",
        .summary = "Show what an organisation uses, beside its quotas",
        .example = "berth admin usage --org acme",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON,
        .request = request_usage,
    },
    {0},
};
