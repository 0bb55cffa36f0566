#include "model/credential_rule.h"

#include <ctype.h>

#include "base/crypto.h"
#include "base/text.h"
#include "model/percent.h"

/* Origins, and the proxies before them, may each decode a path. */
#define DECODINGS_MAX 4

/* What Unicode normalisation turns into dots and slashes. */
static const char *const lookalikes[] = {"\u2024", "\u2025", "\u2026", "\ufe30", "\ufe52",
                                         "\ufe68", "\uff0e", "\uff0f", "\uff3c"};

/* Some origins take a backslash for a slash, drop what follows a semicolon, or trim a segment. */
static bool has_parent_segment(char *path) {
    for (char *segment; (segment = strsep(&path, "/\\"));) {
        segment[strcspn(segment, ";?#")] = '\0';
        if (!segment[strspn(segment, ". +")] && strchr(segment, '.') != strrchr(segment, '.'))
            return true;
    }
    return false;
}

static bool may_climb(const char *target, size_t length) {
    AUTO_FREE char *path = text_from_bytes(target, length);
    for (int decodings = 0; percent_decode(path);)
        if (++decodings > DECODINGS_MAX)
            return true;

    for (const char *c = path; *c; c++)
        if (iscntrl((unsigned char)*c))
            return true;
    for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
        if (strstr(path, lookalikes[i]))
            return true;
    return !utf8_is_valid(path, strlen(path)) || strcasestr(path, "%u") || has_parent_segment(path);
}

static bool path_matches(const char *prefix, const char *target) {
    if (*target != '/')
        return false;
    if (strlen(prefix) <= 1)
        return true;

    const char *rest = text_after(target, prefix);
    return rest && (rest[-1] == '/' || !*rest || *rest == '/' || *rest == '?') &&
           !may_climb(target, strcspn(target, "?"));
}

bool credential_rule_covers(const struct credential_rule *rule, const struct host_name *host,
                            uint16_t port) {
    return rule->port == port && (rule->is_wildcard ? host_name_is_below(host, &rule->host)
                                                    : host_name_equal(host, &rule->host));
}

/* 0 if the rule is not for that host and port. A wildcard's name is shorter than any below it. */
static size_t closeness(const struct credential_rule *rule,
                        const struct credential_request *request) {
    return credential_rule_covers(rule, request->host, request->port) ? strlen(rule->host.text) : 0;
}

static bool rule_matches(const struct credential_rule *rule,
                         const struct credential_request *request) {
    for (size_t i = 0; i < rule->method_count; i++)
        if (text_equal(rule->methods[i], request->method))
            return path_matches(rule->path_prefix, request->target);
    return false;
}

size_t credential_rules_match(const struct credential_rules *rules,
                              const struct credential_request *request,
                              struct credential_match ret_matches[CREDENTIAL_MATCHES_MAX]) {
    size_t closest = 0;
    for (size_t i = 0; i < rules->count; i++)
        closest = MAX(closest, closeness(&rules->items[i], request));

    size_t count = 0;
    for (size_t i = 0; closest > 0 && i < rules->count; i++) {
        const struct credential_rule *rule = &rules->items[i];
        if (closeness(rule, request) != closest || !rule_matches(rule, request))
            continue;

        for (size_t j = 0; j < rule->binding_count; j++) {
            size_t earlier = 0;
            while (earlier < count &&
                   !text_equal(ret_matches[earlier].binding->header, rule->bindings[j].header))
                earlier++;
            if (earlier == count)
                ret_matches[count++] = (struct credential_match){rule, &rule->bindings[j]};
        }
    }
    return count;
}

char *credential_binding_render(const struct credential_binding *binding, const char *secret) {
    if (binding->format == CREDENTIAL_BASIC) {
        AUTO_FREE char *pair = text_format("%s:%s", binding->username, secret);
        AUTO(buffer_clear) struct buffer encoded = BUFFER_WITH_LIMIT(2 * strlen(pair) + 16);
        base64_encode(&encoded, pair, strlen(pair));
        return text_format("Basic %s", buffer_text(&encoded));
    }

    for (const char *c = secret; *c; c++)
        if (iscntrl((unsigned char)*c))
            return NULL;
    return text_format("%s%s", binding->format == CREDENTIAL_BEARER ? "Bearer " : "", secret);
}

/* False if there is no room for it. */
static bool add_once(struct credential_id *ids, size_t *count, const struct credential_id *id) {
    for (size_t i = 0; i < *count; i++)
        if (text_equal(ids[i].text, id->text))
            return true;
    if (*count == POLICY_CREDENTIALS_MAX)
        return false;
    ids[(*count)++] = *id;
    return true;
}

size_t credential_rules_list_ids(const struct credential_rules *rules,
                                 struct credential_id ret_ids[POLICY_CREDENTIALS_MAX]) {
    size_t count = 0;
    bool fits = true;
    for (size_t i = 0; i < rules->count; i++) {
        for (size_t j = 0; j < rules->items[i].binding_count; j++) {
            const struct credential_binding *binding = &rules->items[i].bindings[j];
            fits &= add_once(ret_ids, &count, &binding->credential);
            for (size_t k = 0; k < binding->sequel_count; k++)
                fits &= add_once(ret_ids, &count, &binding->sequels[k]);
        }
    }
    return fits ? count : count + 1;
}

void credential_rules_clear(struct credential_rules *rules) {
    free(TAKE_STRUCT(*rules).items);
}
