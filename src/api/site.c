#include "api/site.h"

#include "base/text.h"
#include "model/exposure.h"
#include "model/host_name.h"

#define ABSENT "-"

static bool is_http_url(const char *url) {
    for (const char *c = url; *c; c++)
        if (*c <= ' ' || *c > '~' || *c == '?' || *c == '#')
            return false;

    const char *host = text_after(url, "http://") ?: text_after(url, "https://");
    return host && *host && *host != '/';
}

static int check_domain(const char *domain, struct error *error) {
    AUTO_FREE char *longest =
        port_host_format((struct sandbox_id[]){sandbox_id_generate()}, UINT16_MAX, domain);
    struct host_name name;
    if (!host_name_parse(longest, strlen(longest), &name) || strcasecmp(name.text, longest) != 0)
        return error_set(error, ERROR_INVALID,
                         "the domain for ports is \"%s\"; write it like sandboxes.example.com, "
                         "with no scheme, star, port or final dot",
                         domain);
    return 0;
}

int site_init(struct site *site, const char *public_url, const char *port_domain,
              struct error *error) {
    const char *url = public_url ?: "";
    if (*url && !is_http_url(url))
        return error_set(error, ERROR_INVALID,
                         "the data plane's public URL is \"%s\"; write it like "
                         "https://data.example.com, with no query",
                         url);
    if (port_domain)
        TRY(check_domain(port_domain, error));

    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/')
        length--;
    site->public_url = text_from_bytes(url, length);
    site->port_domain = text_duplicate(port_domain);
    return 0;
}

void site_clear(struct site *site) {
    free(site->public_url);
    free(site->port_domain);
    free(site->origin);
}

char *site_describe(const struct site *site) {
    const char *origin = site->origin;
    return text_format("%s %s %s %s", site->has_tls ? "https" : "http",
                       origin ? strrchr(origin, ':') + 1 : ABSENT, site->port_domain ?: ABSENT,
                       *site->public_url ? site->public_url : ABSENT);
}

static const char *take_word(char **rest) {
    const char *word = strsep(rest, " ");
    return word && !text_equal(word, ABSENT) ? word : NULL;
}

int site_init_described(struct site *site, const char *description, struct error *error) {
    AUTO_FREE char *copy = text_duplicate(description);
    char *rest = copy;
    site->has_tls = text_equal(take_word(&rest) ?: "", "https");
    const char *port = take_word(&rest);
    const char *domain = take_word(&rest);
    TRY(site_init(site, take_word(&rest), domain, error));

    if (port)
        site->origin = text_format("%s://localhost:%s", site->has_tls ? "https" : "http", port);
    return 0;
}

const char *site_domain(const struct site *site) {
    return site->port_domain ?: "localhost";
}

bool site_is_secure(const struct site *site) {
    return *site->public_url ? text_after(site->public_url, "https://") != NULL : site->has_tls;
}

/* What follows the public URL's scheme; "" if there is no such URL. */
static const char *public_authority(const struct site *site) {
    const char *slashes = strstr(site->public_url, "//");
    return slashes ? slashes + 2 : "";
}

const char *site_outer_path(const struct site *site) {
    return strchrnul(public_authority(site), '/');
}

char *site_port_authority(const struct site *site) {
    const char *listener = site->origin;
    const char *public = public_authority(site);
    if (*public ? !site->port_domain : !listener)
        return NULL;

    AUTO_FREE char *authority =
        *public ? text_from_bytes(public, strcspn(public, "/")) : text_duplicate(listener);
    const char *colon = strrchr(authority, ':');
    return text_format("%s%s", site_domain(site), colon && !strchr(colon, ']') ? colon : "");
}
