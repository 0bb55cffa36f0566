#include "api/e2b/header_rules.h"

#include "api/e2b/errors.h"
#include "api/e2b/secrets.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/destination.h"

#define HTTPS_PORT 443
#define TRANSFORMS_MAX 16 /* for one host */

#define PLACEHOLDER "${e2b."
#define IDENTITY_PLACEHOLDER "${e2b.identity."
#define BEARER "Bearer "
#define HIDDEN "[redacted]"

static const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};

static int resolve_placeholder(struct control *control, const char *part,
                               struct credential_id *ret_id, struct error *error) {
    if (text_after(part, IDENTITY_PLACEHOLDER))
        return e2b_refuse(error, "identity tokens");
    const char *rest = text_after(part, E2B_SECRET_PLACEHOLDER);
    if (!rest || !strchr(rest, '}'))
        return error_set(error, ERROR_INVALID,
                         "a placeholder is written " E2B_SECRET_PLACEHOLDER "NAME}");

    /* To the SDKs, a 404 would mean that the sandbox or its template is missing. */
    AUTO_FREE char *name = text_from_bytes(rest, strcspn(rest, "}"));
    struct credential secret;
    int result = e2b_find_secret(control, name, &secret, NULL, error);
    if (result == -ERROR_NOT_FOUND)
        return error_set(error, ERROR_INVALID, "there is no secret named \"%.128s\"", name);
    TRY(result);
    *ret_id = secret.id;
    return 0;
}

static size_t part_length(const char *text) {
    const char *placeholder = strstr(text, PLACEHOLDER);
    if (placeholder != text)
        return placeholder ? (size_t)(placeholder - text) : strlen(text);
    return MIN(strcspn(text, "}") + 1, strlen(text));
}

static int bind_value(struct control *control, const char *value,
                      struct credential_binding *binding, struct buffer *shown,
                      struct error *error) {
    TRY(credential_value_check(value, strlen(value), error));
    if (strstr(value, HIDDEN))
        return error_set(error, ERROR_INVALID,
                         HIDDEN " is how a sandbox's info hides a value; give the value itself");
    if (text_after(value, BEARER)) {
        binding->format = CREDENTIAL_BEARER;
        buffer_append_text(shown, BEARER);
        value += strlen(BEARER);
    }

    for (size_t count = 0; *value; count++) {
        if (count > CREDENTIAL_SEQUELS_MAX)
            return error_set(error, ERROR_INVALID,
                             "a value may have %d placeholders and texts between them",
                             CREDENTIAL_SEQUELS_MAX + 1);

        AUTO(secret_clear) struct secret part = {text_from_bytes(value, part_length(value))};
        struct credential_id *id = count == 0 ? &binding->credential : &binding->sequels[count - 1];
        bool is_literal = !text_after(part.text, PLACEHOLDER);
        TRY((is_literal ? control_keep_literal : resolve_placeholder)(control, part.text, id,
                                                                      error));
        buffer_append_text(shown, is_literal ? HIDDEN : part.text);
        binding->sequel_count = count;
        value += strlen(part.text);
    }
    return 0;
}

/* A later value for a header replaces an earlier one. */
static int add_header(struct control *control, const struct place *headers, const char *name,
                      struct credential_rule *rule, json_t *shown_headers, struct error *error) {
    struct place place = place_member(headers, name);
    AUTO(json_decref) json_t *key = json_string(name);
    struct place key_place = place_root(key, place.name);
    struct credential_binding binding = {0};
    TRY(credential_header_read(&key_place, &binding, error));

    size_t index = 0;
    while (index < rule->binding_count && !text_equal(rule->bindings[index].header, binding.header))
        index++;
    if (index == CREDENTIAL_BINDINGS_MAX)
        return place_invalid(error, &place, "is one too many: a host may have %d headers",
                             CREDENTIAL_BINDINGS_MAX);

    const char *value = NULL;
    AUTO(buffer_clear) struct buffer shown = BUFFER_WITH_LIMIT(2 * CREDENTIAL_VALUE_MAX);
    TRY(place_string(&place, &value, error));
    TRY(error_wrap(bind_value(control, value, &binding, &shown, error), error, "%s", place.name));

    rule->bindings[index] = binding;
    rule->binding_count = MAX(rule->binding_count, index + 1);
    json_object_set_new(shown_headers, name, json_string(buffer_text(&shown)));
    return 0;
}

static int add_transform(struct control *control, const struct place *item,
                         struct credential_rule *rule, json_t *shown_items, struct error *error) {
    struct place transform = place_member(item, "transform");
    struct place headers = place_member(&transform, "headers");
    TRY(place_object(item, KEYS("transform"), error));
    if (transform.value)
        TRY(place_object(&transform, KEYS("headers"), error));
    if (headers.value)
        TRY(place_object(&headers, NULL, error));

    AUTO(json_decref) json_t *shown_headers = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(headers.value, name, value) {
        TRY(add_header(control, &headers, name, rule, shown_headers, error));
    }
    json_array_append_new(
        shown_items, headers.value ? json_pack("{s:{s:O}}", "transform", "headers", shown_headers)
                                   : json_object());
    return 0;
}

static int begin_rule(const struct place *object, const char *host, struct credential_rule *rule,
                      struct error *error) {
    struct destination destination;
    TRY(error_wrap(destination_parse(host, &destination, error), error, "%s", object->name));
    if (!destination_is_name(&destination) || destination.port)
        return e2b_refuse(error, "rules for an address or a port; give a name, for its HTTPS");

    rule->host = destination.name;
    rule->is_wildcard = destination.kind == DESTINATION_WILDCARD;
    rule->port = HTTPS_PORT;
    text_copy(rule->id, sizeof rule->id, destination_format(&destination).text);
    rule->method_count = ARRAY_SIZE(methods);
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
        text_copy(rule->methods[i], sizeof rule->methods[i], methods[i]);
    return 0;
}

/* A host without headers needs no rule, unless it is there to keep a wildcard's headers away. */
static int drop_empty_rules(struct credential_rules *rules, struct error *error) {
    for (size_t i = 0; i < rules->count; i++)
        for (size_t j = 0; rules->items[i].binding_count == 0 && j < rules->count; j++)
            if (rules->items[j].is_wildcard && rules->items[j].binding_count > 0 &&
                credential_rule_covers(&rules->items[j], &rules->items[i].host, HTTPS_PORT))
                return e2b_refuse(error, "a rule without headers below a wildcard that has some");

    size_t kept = 0;
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].binding_count > 0)
            memmove(&rules->items[kept++], &rules->items[i], sizeof rules->items[i]);
    rules->count = kept;
    return 0;
}

int e2b_header_rules_parse(struct control *control, const struct place *object,
                           struct credential_rules *ret_rules, json_t **ret_shown,
                           struct error *error) {
    TRY(place_object(object, NULL, error));
    size_t count = json_object_size(object->value);
    if (count > CREDENTIAL_RULES_MAX)
        return place_invalid(error, object, "has over %d hosts", CREDENTIAL_RULES_MAX);
    *ret_rules = (struct credential_rules){.items = NEW_ARRAY(struct credential_rule, count)};
    *ret_shown = json_object();

    const char *host = NULL;
    json_t *value = NULL;
    json_object_foreach(object->value, host, value) {
        struct credential_rule *rule = &ret_rules->items[ret_rules->count++];
        TRY(begin_rule(object, host, rule, error));

        struct place items = place_member(object, host);
        size_t item_count = (size_t)TRY(place_array(&items, 0, TRANSFORMS_MAX, error));
        json_object_set_new(*ret_shown, host, json_array());
        for (size_t i = 0; i < item_count; i++) {
            struct place item = place_item(&items, i);
            TRY(add_transform(control, &item, rule, json_object_get(*ret_shown, host), error));
        }

        /* Before many more literals are stored for a policy that cannot be. */
        struct credential_id ids[POLICY_CREDENTIALS_MAX];
        if (credential_rules_list_ids(ret_rules, ids) > POLICY_CREDENTIALS_MAX)
            return place_invalid(error, object, "have over %d different secrets and texts",
                                 POLICY_CREDENTIALS_MAX);
    }
    return drop_empty_rules(ret_rules, error);
}
