#include "api/e2b/fields.h"

#include <inttypes.h>

#include "api/cursor.h"
#include "api/e2b/errors.h"
#include "base/text.h"
#include "model/field.h"

#define PAGE_LIMIT 100

static bool is_known(const char *name, const char *const *known) {
    while (*known && !text_equal(*known, name))
        known++;
    return *known != NULL;
}

static int refuse_name(const char *what, const char *path, const char *name, struct error *error) {
    AUTO_FREE char *feature = text_format("the %s \"%s%.64s\"", what, path, name);
    text_make_printable(feature);
    return e2b_refuse(error, feature);
}

int e2b_check_members(const json_t *object, const char *path, const char *const *known,
                      struct error *error) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)object, name, value) {
        if (!json_is_null(value) && !is_known(name, known))
            return refuse_name("field", path, name, error);
    }
    return 0;
}

int e2b_check_query(const struct api_call *call, const char *const *known, struct error *error) {
    const struct text_list *names = &call->query.names;
    for (size_t i = 0; i < names->count; i++)
        if (!is_known(names->items[i], known))
            return refuse_name("query parameter", "", names->items[i], error);
    return 0;
}

int e2b_parse_body(struct api_call *call, const char *const *known, json_t **ret_body,
                   struct error *error) {
    TRY(api_call_parse_optional_body(call, ret_body, error));
    return e2b_check_members(*ret_body, "", known, error);
}

int e2b_get_seconds(const json_t *object, const char *field, int64_t least, int64_t *ret_duration,
                    struct error *error) {
    int64_t seconds = 0;
    if (!TRY(body_get_integer(object, field, &seconds, error)))
        return 0;
    if (seconds < least || seconds > LIFETIME_MAX / SECOND)
        return field_invalid(error, field, "must be from %" PRId64 " to %" PRId64 " seconds", least,
                             LIFETIME_MAX / SECOND);
    *ret_duration = seconds * SECOND;
    return 1;
}

int e2b_get_size(const json_t *body, struct resources *size, struct error *error) {
    int64_t value = 0;
    if (TRY(body_get_integer(body, "cpuCount", &value, error)))
        TRY(error_wrap(resources_set(size, "vcpu", value, error), error, "cpuCount"));
    if (TRY(body_get_integer(body, "memoryMB", &value, error)))
        TRY(error_wrap(resources_set(size, "memory_mib", value, error), error, "memoryMB"));
    return 0;
}

int e2b_query_number(const struct api_call *call, const char *name, int64_t max, int64_t *ret_value,
                     struct error *error) {
    const char *text = url_query_find(&call->query, name);
    uint64_t value = 0;
    if (!text)
        return 0;
    if (!text_to_unsigned(text, (uint64_t)max, &value))
        return field_invalid(error, name, "must be a whole number up to %" PRId64, max);
    *ret_value = (int64_t)value;
    return 1;
}

int e2b_page_parse(const struct api_call *call, const char *collection, size_t *ret_limit,
                   char **ret_after, struct error *error) {
    int64_t limit = PAGE_LIMIT;
    if (e2b_query_number(call, "limit", PAGE_LIMIT, &limit, NULL) < 0 || limit == 0)
        return field_invalid(error, "limit", "must be from 1 to %d", PAGE_LIMIT);
    *ret_limit = (size_t)limit;

    const char *token = url_query_find(&call->query, "nextToken");
    *ret_after = NULL;
    if (token &&
        cursor_open(control_cursor_key(call->control), collection, token, ret_after, NULL) < 0)
        return field_invalid(error, "nextToken", "is not one of this list; leave it out to start");
    return 0;
}

int e2b_page_reply(struct api_call *call, const char *collection, json_t *items, const char *last,
                   struct error *error) {
    if (last) {
        AUTO_FREE char *token = cursor_make(control_cursor_key(call->control), collection, last);
        http_add_header(call->exchange, "X-Next-Token", token);
    }
    return api_reply(call, 200, items, error);
}
