/* The model's values that take more than one plain column. */
#include "base/json.h"
#include "store/database.h"

struct resources rows_resources(struct rows *rows) {
    struct resources resources = {0};
    resources.vcpu = (uint32_t)rows_integer(rows);
    resources.memory_mib = (uint32_t)rows_integer(rows);
    resources.disk_mib = (uint32_t)rows_integer(rows);
    return resources;
}

bool rows_lifetime(struct rows *rows, struct lifetime *ret_lifetime) {
    bool valid = idle_action_parse(rows_text(rows), &ret_lifetime->action);
    ret_lifetime->duration = rows_integer(rows);
    ret_lifetime->retention = rows_integer(rows);
    ret_lifetime->ends_at = rows_integer(rows);
    ret_lifetime->rests_since = rows_integer(rows);
    return valid;
}

char *database_encode_idle(const struct idle_policy *policy) {
    json_auto_t *object = idle_policy_to_json(policy);
    return json_dumps(object, JSON_COMPACT);
}

bool database_decode_idle(const char *text, struct idle_policy *ret_policy) {
    json_auto_t *object = json_loads(text, 0, NULL);
    return object && idle_policy_from_json(object, "policy", ret_policy, NULL) >= 0;
}

char *database_encode_list(const struct text_list *list) {
    json_auto_t *array = json_from_text_list(list);
    return json_dumps(array, JSON_COMPACT);
}

bool database_decode_list(const char *text, struct text_list *list) {
    json_auto_t *array = json_loads(text ?: "", 0, NULL);
    return json_to_text_list(array, list);
}

char *database_encode_failure(const struct error *failure) {
    if (failure->code == ERROR_NONE)
        return NULL;

    json_t *details = json_object();
    for (size_t i = 0; i < failure->detail_count; i++)
        json_object_set_new(details, failure->details[i].key,
                            json_string(failure->details[i].value));
    json_auto_t *object = json_pack("{s:i, s:s, s:o}", "code", failure->code, "message",
                                    failure->message, "details", details);
    return json_dumps(object, JSON_COMPACT);
}

bool database_decode_failure(const char *text, struct error *ret_failure) {
    if (!text)
        return true;

    json_auto_t *object = json_loads(text, 0, NULL);
    int code = 0;
    const char *message = NULL;
    json_t *details = NULL;
    if (json_unpack(object, "{s:i, s:s, s:o}", "code", &code, "message", &message, "details",
                    &details) < 0 ||
        code <= ERROR_NONE || code >= ERROR_CODE_COUNT)
        return false;

    error_fill(ret_failure, code, 0, "%s", message);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(details, key, value) {
        error_add_detail(ret_failure, key, json_string_value(value) ?: "");
    }
    return true;
}
