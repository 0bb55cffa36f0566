#include "http/client_url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include "base/text.h"

DEFINE_AUTO_POINTER(CURLU, curl_url_cleanup)
DEFINE_AUTO_POINTER(char, curl_free)

static CURLU *parse(const char *url) {
    AUTO(curl_url_cleanup) CURLU *parsed = curl_url();
    if (!parsed || curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        return NULL;
    return TAKE_POINTER(parsed);
}

/* NULL if the URL has no such part. */
static char *get_part(CURLU *parsed, CURLUPart part) {
    AUTO(curl_free) char *text = NULL;
    return curl_url_get(parsed, part, &text, 0) == CURLUE_OK ? text_duplicate(text) : NULL;
}

static bool has_part(CURLU *parsed, CURLUPart part) {
    AUTO_FREE char *text = get_part(parsed, part);
    return text != NULL;
}

bool client_url_is_loopback(const char *url) {
    AUTO(curl_url_cleanup) CURLU *parsed = parse(url);
    AUTO_FREE char *host = parsed ? get_part(parsed, CURLUPART_HOST) : NULL;
    if (!host)
        return false;

    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(host, "localhost") == 0 || text_equal(host, "[::1]");
}

int client_url_normalize(const char *url, char **ret_url, struct error *error) {
    AUTO(curl_url_cleanup) CURLU *parsed = parse(url);
    AUTO_FREE char *whole = parsed ? get_part(parsed, CURLUPART_URL) : NULL;
    if (!whole || !(text_after(whole, "http://") || text_after(whole, "https://")))
        return error_set(error, ERROR_INVALID, "it is not a URL such as http://127.0.0.1:8080");
    if (has_part(parsed, CURLUPART_USER) || strpbrk(url, "?#"))
        return error_set(error, ERROR_INVALID, "it must have no user, query or fragment");
    if (text_after(whole, "http://") && !client_url_is_loopback(whole))
        return error_set(error, ERROR_INVALID,
                         "plain HTTP to %s would show the token to the network; use https://, or a "
                         "tunnel to a loopback address",
                         whole);

    for (size_t length = strlen(whole); whole[length - 1] == '/'; length--)
        whole[length - 1] = '\0';
    *ret_url = TAKE_POINTER(whole);
    return 0;
}

bool client_url_is_secure(const char *url) {
    return strncasecmp(url, "https://", strlen("https://")) == 0;
}

static char *origin_of(const char *url) {
    AUTO(curl_url_cleanup) CURLU *parsed = parse(url);
    AUTO(curl_free) char *port = NULL;
    if (!parsed || curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) != CURLUE_OK)
        return NULL;

    AUTO_FREE char *scheme = get_part(parsed, CURLUPART_SCHEME);
    AUTO_FREE char *host = get_part(parsed, CURLUPART_HOST);
    return scheme && host ? text_format("%s://%s:%s", scheme, host, port) : NULL;
}

bool client_url_has_same_origin(const char *one, const char *other) {
    AUTO_FREE char *one_origin = origin_of(one);
    AUTO_FREE char *other_origin = origin_of(other);
    return one_origin && other_origin && strcasecmp(one_origin, other_origin) == 0;
}

char *client_url_request_lines(const char *url) {
    AUTO(curl_url_cleanup) CURLU *parsed = parse(url);
    AUTO_FREE char *host = parsed ? get_part(parsed, CURLUPART_HOST) : NULL;
    if (!host)
        return NULL;

    AUTO_FREE char *port = get_part(parsed, CURLUPART_PORT);
    AUTO_FREE char *path = get_part(parsed, CURLUPART_PATH);
    AUTO_FREE char *query = get_part(parsed, CURLUPART_QUERY);
    return text_format("GET %s%s%s HTTP/1.1\r\nHost: %s%s%s\r\n", path ?: "/", query ? "?" : "",
                       query ?: "", host, port ? ":" : "", port ?: "");
}
