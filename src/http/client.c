#include "http/client.h"

#include <strings.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/client_transfer.h"
#include "http/client_url.h"
#include "http/syntax.h"

static const char *keep(struct client *client, const char *text) {
    if (!text)
        return NULL;
    text_list_add(&client->texts, text);
    return client->texts.items[client->texts.count - 1];
}

int client_new_with(const struct client_options *options, struct client **ret_client,
                    struct error *error) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, ERROR_INTERNAL, "cannot start libcurl");

    AUTO(client_free) struct client *client = NEW(struct client);
    client->options = *options;
    client->options.authorities_file = keep(client, options->authorities_file);
    client->options.proxy = keep(client, options->proxy);
    client->options.proxy_authorization = keep(client, options->proxy_authorization);
    client->options.connect_to = keep(client, options->connect_to);

    client->multi = curl_multi_init();
    if (!client->multi)
        return error_set(error, ERROR_INTERNAL, "cannot start libcurl");

    *ret_client = TAKE_POINTER(client);
    return 0;
}

int client_new(struct client **ret_client, struct error *error) {
    return client_new_with(&(struct client_options){0}, ret_client, error);
}

void client_free(struct client *client) {
    if (!client)
        return;
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    text_list_clear(&client->texts);
    free(client);
}

int client_add_bearer(struct text_list *headers, const char *token, struct error *error) {
    if (!http_header_is_safe("Authorization", token))
        return error_set(error, ERROR_INVALID, "the token has a control character");
    text_list_add_format(headers, "Authorization: Bearer %s", token);
    return 0;
}

int client_add_basic(struct text_list *headers, const char *user, const char *password,
                     struct error *error) {
    if (strchr(user, ':'))
        return error_set(error, ERROR_INVALID, "a user's name cannot have a colon");

    AUTO_FREE char *pair = text_format("%s:%s", user, password);
    AUTO(buffer_clear) struct buffer encoded = BUFFER_WITH_LIMIT(REPLY_HEAD_SIZE_MAX);
    base64_encode(&encoded, pair, strlen(pair));
    if (encoded.failed)
        return error_set(error, ERROR_INVALID, "the user's name and password are too long");

    text_list_add_format(headers, "Authorization: Basic %s", buffer_text(&encoded));
    return 0;
}

const char *client_reply_header(const struct client_reply *reply, const char *name) {
    for (size_t i = 0; i < reply->header_names.count; i++)
        if (strcasecmp(reply->header_names.items[i], name) == 0)
            return reply->header_values.items[i];
    return NULL;
}

void client_reply_clear(struct client_reply *reply) {
    free(TAKE_POINTER(reply->redirect_url));
    text_list_clear(&reply->header_names);
    text_list_clear(&reply->header_values);
    buffer_clear(&reply->body);
}

static int perform_once(struct client *client, const struct client_request *request,
                        struct client_reply *ret_reply, struct error *error) {
    AUTO(transfer_clear) struct transfer transfer = {
        .client = client, .request = request, .reply = ret_reply};
    return transfer_run(&transfer, error);
}

static bool is_credential(const char *header) {
    return strncasecmp(header, "Authorization:", strlen("Authorization:")) == 0 ||
           strncasecmp(header, "Cookie:", strlen("Cookie:")) == 0;
}

int client_perform(struct client *client, const struct client_request *request,
                   struct client_reply *ret_reply, struct error *error) {
    TRY(perform_once(client, request, ret_reply, error));
    if (request->redirects == 0 ||
        !(text_equal(request->method, "GET") || text_equal(request->method, "HEAD")))
        return 0;

    AUTO(text_list_clear) struct text_list harmless = {0};
    for (size_t i = 0; i < request->headers.count; i++)
        if (!is_credential(request->headers.items[i]))
            text_list_add(&harmless, request->headers.items[i]);

    AUTO(text_list_clear) struct text_list urls = {0};
    for (struct client_request next = *request; ret_reply->redirect_url;) {
        const char *url = ret_reply->redirect_url;
        if (urls.count == request->redirects)
            return error_set(error, ERROR_PROTOCOL, "%s redirects more than %u times", request->url,
                             request->redirects);
        if (client_url_is_secure(next.url) && !client_url_is_secure(url))
            return error_set(error, ERROR_PROTOCOL, "%s redirects to plain HTTP", request->url);
        if (!client_url_has_same_origin(next.url, url)) {
            next.headers = harmless;
            next.signature = NULL;
        }

        text_list_add(&urls, url);
        next.url = urls.items[urls.count - 1];
        client_reply_clear(ret_reply);
        TRY(perform_once(client, &next, ret_reply, error));
    }
    return 0;
}
