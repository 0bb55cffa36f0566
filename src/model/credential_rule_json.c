#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/credential_rule.h"
#include "model/place.h"

#define HTTPS_PORT 443
#define HEADER_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

static const char *const formats[CREDENTIAL_FORMAT_COUNT] = {"raw", "bearer", "basic"};

/* They route or frame a request, or belong to the platform. */
static const char *const unbindable[] = {
    "space-credential",
    "host",
    "connection",
    "content-length",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
};

int credential_header_read(const struct place *place, struct credential_binding *binding,
                           struct error *error) {
    char *header = binding->header;
    TRY(place_text(place, header, sizeof binding->header, error));
    for (char *c = header; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (header[strspn(header, HEADER_CHARACTERS)])
        return place_invalid(error, place, "is not the name of a header");

    bool reserved = text_after(header, "x-space-");
    for (size_t i = 0; i < ARRAY_SIZE(unbindable); i++)
        reserved |= text_equal(unbindable[i], header);
    return reserved ? place_invalid(error, place, "cannot be \"%s\"", header) : 0;
}

static int read_reference(const struct place *place, struct credential_id *ret_id,
                          struct error *error) {
    char id[256];
    TRY(place_text(place, id, sizeof id, error));
    if (credential_id_parse(id, ret_id, NULL) < 0)
        return place_invalid(error, place, "is not the id of a credential reference");
    return 0;
}

static int read_binding(const struct place *object, struct credential_binding *binding,
                        struct error *error) {
    TRY(place_object(
        object, KEYS("header_name", "credential_reference_id", "followed_by", "format", "username"),
        error));
    struct place header = place_member(object, "header_name");
    TRY(credential_header_read(&header, binding, error));

    struct place reference = place_member(object, "credential_reference_id");
    TRY(read_reference(&reference, &binding->credential, error));

    struct place sequels = place_member(object, "followed_by");
    binding->sequel_count = (size_t)TRY(place_array(&sequels, 0, CREDENTIAL_SEQUELS_MAX, error));
    for (size_t i = 0; i < binding->sequel_count; i++) {
        struct place item = place_item(&sequels, i);
        TRY(read_reference(&item, &binding->sequels[i], error));
    }

    struct place format = place_member(object, "format");
    if (format.value)
        binding->format = TRY(place_word(&format, formats, ARRAY_SIZE(formats), error));

    struct place username = place_member(object, "username");
    if (binding->format != CREDENTIAL_BASIC)
        return username.value ? place_invalid(error, &username, "needs the format \"basic\"") : 0;
    TRY(place_text(&username, binding->username, sizeof binding->username, error));
    return strchr(binding->username, ':') ? place_invalid(error, &username, "has a colon") : 0;
}

static int read_bindings(const struct place *array, struct credential_rule *rule,
                         struct error *error) {
    rule->binding_count = (size_t)TRY(place_array(array, 1, CREDENTIAL_BINDINGS_MAX, error));
    for (size_t i = 0; i < rule->binding_count; i++) {
        struct place item = place_item(array, i);
        TRY(read_binding(&item, &rule->bindings[i], error));
        for (size_t j = 0; j < i; j++)
            if (text_equal(rule->bindings[j].header, rule->bindings[i].header))
                return place_invalid(error, &item, "binds \"%s\" again", rule->bindings[i].header);
    }
    return 0;
}

static int read_methods(const struct place *array, struct credential_rule *rule,
                        struct error *error) {
    rule->method_count = (size_t)TRY(place_array(array, 1, CREDENTIAL_METHODS_MAX, error));
    for (size_t i = 0; i < rule->method_count; i++) {
        struct place item = place_item(array, i);
        char *method = rule->methods[i];
        TRY(place_text(&item, method, sizeof rule->methods[i], error));
        if (method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")])
            return place_invalid(error, &item, "must be a method in capitals, such as GET");
        if (text_equal(method, "TRACE") || text_equal(method, "TRACK"))
            return place_invalid(error, &item, "cannot be %s, which echoes the secret", method);
    }
    return 0;
}

static int read_path_prefix(const struct place *place, struct credential_rule *rule,
                            struct error *error) {
    TRY(place_text(place, rule->path_prefix, sizeof rule->path_prefix, error));
    const char *prefix = rule->path_prefix;
    AUTO_FREE char *closed = text_format("%s/", prefix);
    if (*prefix != '/' || strpbrk(prefix, "\\?#%") || strstr(prefix, "//") ||
        strstr(closed, "/./") || strstr(closed, "/../"))
        return place_invalid(
            error, place, "must start with /, and have no backslash, ?, #, %%, // or dot segment");
    return 0;
}

static int read_host(const struct place *object, struct credential_rule *rule,
                     struct error *error) {
    struct place exact = place_member(object, "exact_host");
    struct place wildcard = place_member(object, "wildcard_host");
    if (exact.value && wildcard.value)
        return place_invalid(error, &wildcard, "cannot be given with exact_host");
    rule->is_wildcard = wildcard.value != NULL;

    const struct place *host = rule->is_wildcard ? &wildcard : &exact;
    char text[HOST_NAME_LENGTH_MAX + 4];
    TRY(place_text(host, text, sizeof text, error));
    const char *name = rule->is_wildcard ? text_after(text, "*.") : text;
    if (!name || !host_name_parse(name, strlen(name), &rule->host))
        return place_invalid(error, host, "must be %s" HOST_NAME_FORM ", not \"%s\"",
                             rule->is_wildcard ? "\"*.\" and " : "", text);
    return 0;
}

static int read_destination(const struct place *object, struct credential_rule *rule,
                            struct error *error) {
    TRY(place_object(object, KEYS("exact_host", "wildcard_host", "port", "path_prefix"), error));
    TRY(read_host(object, rule, error));

    struct place port = place_member(object, "port");
    rule->port = HTTPS_PORT;
    TRY(place_port(&port, &rule->port, error));

    struct place prefix = place_member(object, "path_prefix");
    return prefix.value ? read_path_prefix(&prefix, rule, error) : 0;
}

static int read_rule(const struct place *object, struct credential_rule *rule,
                     struct error *error) {
    TRY(place_object(
        object,
        KEYS("rule_id", "destination", "supported_http_methods", "credential_header_bindings"),
        error));

    struct place id = place_member(object, "rule_id");
    struct place destination = place_member(object, "destination");
    struct place methods = place_member(object, "supported_http_methods");
    struct place bindings = place_member(object, "credential_header_bindings");
    TRY(place_text(&id, rule->id, sizeof rule->id, error));
    TRY(read_destination(&destination, rule, error));
    TRY(read_methods(&methods, rule, error));
    return read_bindings(&bindings, rule, error);
}

int credential_rules_from_json(json_t *array, const char *field, struct credential_rules *ret_rules,
                               struct error *error) {
    *ret_rules = (struct credential_rules){0};
    struct place place = place_root(array, field);
    size_t count = (size_t)TRY(place_array(&place, 0, CREDENTIAL_RULES_MAX, error));
    *ret_rules = (struct credential_rules){NEW_ARRAY(struct credential_rule, count), count};

    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(&place, i);
        TRY(read_rule(&item, &ret_rules->items[i], error));
        for (size_t j = 0; j < i; j++)
            if (text_equal(ret_rules->items[j].id, ret_rules->items[i].id))
                return place_invalid(error, &item, "has the rule_id of an earlier rule");
    }

    struct credential_id ids[POLICY_CREDENTIALS_MAX];
    if (credential_rules_list_ids(ret_rules, ids) > POLICY_CREDENTIALS_MAX)
        return place_invalid(error, &place, "name over %d credentials", POLICY_CREDENTIALS_MAX);
    return 0;
}

static json_t *binding_to_json(const struct credential_binding *binding) {
    json_t *sequels = binding->sequel_count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < binding->sequel_count; i++)
        json_array_append_new(sequels, json_string(binding->sequels[i].text));

    return json_pack("{s:s, s:s, s:o*, s:s*, s:s*}", "header_name", binding->header,
                     "credential_reference_id", binding->credential.text, "followed_by", sequels,
                     "format", binding->format == CREDENTIAL_RAW ? NULL : formats[binding->format],
                     "username", *binding->username ? binding->username : NULL);
}

static json_t *rule_to_json(const struct credential_rule *rule) {
    json_t *methods = json_array();
    for (size_t i = 0; i < rule->method_count; i++)
        json_array_append_new(methods, json_string(rule->methods[i]));

    json_t *bindings = json_array();
    for (size_t i = 0; i < rule->binding_count; i++)
        json_array_append_new(bindings, binding_to_json(&rule->bindings[i]));

    AUTO_FREE char *host = text_format("%s%s", rule->is_wildcard ? "*." : "", rule->host.text);
    return json_pack("{s:s, s:{s:s, s:i, s:s*}, s:o, s:o}", "rule_id", rule->id, "destination",
                     rule->is_wildcard ? "wildcard_host" : "exact_host", host, "port", rule->port,
                     "path_prefix", *rule->path_prefix ? rule->path_prefix : NULL,
                     "supported_http_methods", methods, "credential_header_bindings", bindings);
}

json_t *credential_rules_to_json(const struct credential_rules *rules) {
    json_t *array = json_array();
    for (size_t i = 0; i < rules->count; i++)
        json_array_append_new(array, rule_to_json(&rules->items[i]));
    return array;
}
