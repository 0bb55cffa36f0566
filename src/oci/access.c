#include "oci/access.h"

#include <curl/curl.h>

#include "base/text.h"
#include "oci/reference.h"

#define PLAIN "http://"

DEFINE_AUTO_POINTER(CURLU, curl_url_cleanup)
DEFINE_AUTO_POINTER(char, curl_free)

void registry_target_clear(struct registry_target *target) {
    free(target->url);
    free(target->origin);
    free(target->host);
    *target = (struct registry_target){0};
}

/* By the parser that libcurl will use, so that what is judged is what is dialled. */
static bool parse_target(const char *base, const char *location, struct registry_target *target) {
    AUTO(curl_url_cleanup) CURLU *parsed = curl_url();
    AUTO(curl_free) char *url = NULL, *scheme = NULL, *host = NULL, *port = NULL;
    uint64_t number = 0;
    if (!parsed || (base && curl_url_set(parsed, CURLUPART_URL, base, 0) != CURLUE_OK) ||
        curl_url_set(parsed, CURLUPART_URL, location, CURLU_DISALLOW_USER) != CURLUE_OK ||
        curl_url_set(parsed, CURLUPART_FRAGMENT, NULL, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_URL, &url, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_HOST, &host, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) != CURLUE_OK ||
        !text_to_unsigned(port, UINT16_MAX, &number))
        return false;

    /* This also refuses a name that is not ASCII, which libcurl would turn into another. */
    struct image_reference checked;
    if (!image_registry_parse(host, &checked))
        return false;

    size_t brackets = host[0] == '[';
    target->url = text_duplicate(url);
    target->origin = text_format("%s://%s:%s", scheme, host, port);
    target->host = text_from_bytes(host + brackets, strlen(host) - 2 * brackets);
    target->port = (uint16_t)number;
    return text_equal(scheme, "https") || text_equal(scheme, "http");
}

bool registry_access_accepts(const char *item) {
    struct image_reference checked;
    return image_registry_parse(text_after(item, PLAIN) ?: item, &checked);
}

static bool is_local(const struct registry_access *access, const char *origin) {
    for (size_t i = 0; i < access->local.count; i++) {
        const char *item = access->local.items[i];
        AUTO_FREE char *url = text_format("%s%s", text_after(item, PLAIN) ? "" : "https://", item);
        AUTO(registry_target_clear) struct registry_target named = {0};
        if (parse_target(NULL, url, &named) && strcasecmp(named.origin, origin) == 0)
            return true;
    }
    return false;
}

char *registry_access_base_url(const struct registry_access *access, const char *registry) {
    const char *host = text_equal(registry, DOCKER_HUB) ? DOCKER_HUB_HOST : registry;
    AUTO_FREE char *plain = text_format(PLAIN "%s", host);
    AUTO(registry_target_clear) struct registry_target target = {0};
    if (parse_target(NULL, plain, &target) && is_local(access, target.origin))
        return TAKE_POINTER(plain);
    return text_format("https://%s", host);
}

/* NULL if its host is an address, or a name of one label. */
static const struct host_name *name_of(const struct registry_target *target,
                                       struct host_name *room) {
    return host_name_parse(target->host, strlen(target->host), room) ? room : NULL;
}

static struct egress_rules rules_of(const struct registry_access *access) {
    return (struct egress_rules){.policy.allows_by_default = true,
                                 .grant.ceiling = access->ceiling,
                                 .settings = access->egress};
}

static int refuse(const struct registry_target *target, const char *reason, struct error *error) {
    return error_set(error, ERROR_FORBIDDEN, "%s may not be reached: %s%s", target->origin, reason,
                     target->is_local ? "" : "; see --local-registry of \"berth serve\"");
}

int registry_access_check_url(const struct registry_access *access, const char *base,
                              const char *location, struct registry_target *ret_target,
                              struct error *error) {
    if (!parse_target(base, location, ret_target))
        return error_set(error, ERROR_PROTOCOL,
                         "the registry points to a place that is not an HTTP or HTTPS URL without "
                         "a user");

    ret_target->is_local = is_local(access, ret_target->origin);
    if (text_after(ret_target->origin, PLAIN) && !ret_target->is_local)
        return refuse(ret_target, "it is plain HTTP", error);

    struct address address;
    if (address_parse(ret_target->host, &address))
        return registry_access_check_address(access, ret_target, &address, error);

    /* Such a name could mean anything to the host's resolver, or to a proxy's. */
    struct host_name name;
    if (!name_of(ret_target, &name))
        return ret_target->is_local ? 0 : refuse(ret_target, "it is not a public name", error);

    const struct egress_rules rules = rules_of(access);
    struct egress_verdict verdict =
        egress_decide_name(&rules, &name, NULL, ret_target->port, TRAFFIC_WEB);
    return verdict.allowed ? 0 : refuse(ret_target, verdict.reason, error);
}

static bool is_loopback(const struct address *address) {
    static const char *const ranges[] = {"127.0.0.0/8", "::1/128"};
    struct address_range range;
    for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
        if (address_range_parse(ranges[i], &range) && address_range_contains(&range, address))
            return true;
    return false;
}

int registry_access_check_address(const struct registry_access *access,
                                  const struct registry_target *target,
                                  const struct address *address, struct error *error) {
    struct egress_rules rules = rules_of(access);
    struct destination itself = {DESTINATION_IP, .range = {*address, 8 * sizeof *address}};
    if (target->is_local) {
        if (is_loopback(address))
            return 0;
        rules.settings.own = (struct destination_list){0};
        rules.settings.opened = (struct destination_list){&itself, 1};
    }

    /* The name is what a ceiling may know the host by. */
    struct host_name room;
    const struct host_name *name = access->ceiling.exists ? name_of(target, &room) : NULL;
    struct egress_verdict verdict =
        name ? egress_decide_name(&rules, name, address, target->port, TRAFFIC_WEB)
             : egress_decide_address(&rules, address, NULL, target->port);
    return verdict.allowed ? 0 : refuse(target, verdict.reason, error);
}

bool registry_access_is_proxied(const struct registry_access *access,
                                const struct registry_target *target,
                                const struct address *address) {
    const struct egress_rules rules = rules_of(access);
    struct host_name name;
    return !target->is_local &&
           egress_is_proxied(&rules, name_of(target, &name), address, target->port);
}
