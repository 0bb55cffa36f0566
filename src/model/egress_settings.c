#include "model/egress_settings.h"

#include "base/crypto.h"
#include "base/text.h"
#include "model/percent.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static const struct {
    const char *key;
    size_t offset;
} lists[] = {
    {"opened", offsetof(struct egress_settings, opened)},
    {"denied", offsetof(struct egress_settings, denied)},
    {"own", offsetof(struct egress_settings, own)},
    {"exemptions", offsetof(struct egress_settings, exemptions)},
    {"unproxied", offsetof(struct egress_settings, unproxied)},
};

static struct destination_list *list_of(const struct egress_settings *settings, size_t index) {
    return (struct destination_list *)((char *)settings + lists[index].offset);
}

static bool set_authorization(struct egress_proxy *proxy, char *user_and_password) {
    percent_decode(user_and_password);
    AUTO(buffer_clear) struct buffer value = BUFFER_WITH_LIMIT(sizeof proxy->authorization - 1);
    buffer_append_text(&value, "Basic ");
    base64_encode(&value, user_and_password, strlen(user_and_password));
    return !value.failed && strchr(user_and_password, ':') &&
           text_copy(proxy->authorization, sizeof proxy->authorization, buffer_text(&value));
}

static bool set_host_and_port(struct egress_proxy *proxy, char *host) {
    char *colon = strrchr(host, ':');
    if (!colon)
        return false;
    *colon = '\0';

    const char *digits = strsep(&(char *){colon + 1}, "/");
    uint64_t port = 0;
    if (!text_to_unsigned(digits, UINT16_MAX, &port) || port == 0)
        return false;
    proxy->port = (uint16_t)port;

    if (*host == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        return address_parse(host + 1, &(struct address){0}) &&
               text_copy(proxy->host, sizeof proxy->host, host + 1);
    }
    return *host && !host[strspn(host, HOST_CHARACTERS)] &&
           text_copy(proxy->host, sizeof proxy->host, host);
}

static bool parse_authority(struct egress_proxy *proxy, char *authority) {
    char *at = strrchr(authority, '@');
    if (!at)
        return set_host_and_port(proxy, authority);
    *at = '\0';
    return set_authorization(proxy, authority) && set_host_and_port(proxy, at + 1);
}

int egress_proxy_parse(const char *url, struct egress_proxy *ret_proxy, struct error *error) {
    *ret_proxy = (struct egress_proxy){0};
    AUTO_FREE char *authority = text_duplicate(text_after(url, "http://"));
    if (!authority || !parse_authority(ret_proxy, authority))
        return error_set(error, ERROR_INVALID,
                         "a proxy is written http://[user:password@]host:port");
    return 0;
}

int egress_settings_from_json(json_t *object, struct egress_settings *ret_settings,
                              struct error *error) {
    *ret_settings = (struct egress_settings){0};
    struct place root = place_root(object, "settings");
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        TRY(destination_list_from_member(&root, lists[i].key, INT32_MAX, list_of(ret_settings, i),
                                         error));

    struct egress_proxy *proxy = &ret_settings->proxy;
    const char *host = NULL;
    const char *authorization = NULL;
    int port = 0;
    int resolves = 0;
    int connections = 0;
    if (json_unpack(object, "{s:i, s:{s:s, s:i, s:s, s:b}}", "connections_max", &connections,
                    "proxy", "host", &host, "port", &port, "authorization", &authorization,
                    "resolves", &resolves) < 0 ||
        !text_copy(proxy->host, sizeof proxy->host, host) ||
        !text_copy(proxy->authorization, sizeof proxy->authorization, authorization) ||
        connections < 0 || connections > EGRESS_CONNECTIONS_MAX)
        return error_set(error, ERROR_INVALID, "the egress settings are malformed");

    proxy->port = (uint16_t)port;
    proxy->resolves = resolves;
    ret_settings->connections_max = (unsigned)connections;
    return 0;
}

json_t *egress_settings_to_json(const struct egress_settings *settings) {
    const struct egress_proxy *proxy = &settings->proxy;
    json_t *object =
        json_pack("{s:i, s:{s:s, s:i, s:s, s:b}}", "connections_max", settings->connections_max,
                  "proxy", "host", proxy->host, "port", proxy->port, "authorization",
                  proxy->authorization, "resolves", proxy->resolves);
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        json_object_set_new(object, lists[i].key, destination_list_to_json(list_of(settings, i)));
    return object;
}

void egress_settings_clear(struct egress_settings *settings) {
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        destination_list_clear(list_of(settings, i));
}
