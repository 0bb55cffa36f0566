#include "http/client.h"

#include <curl/curl.h>

#include "base/memory.h"
#include "http/client_url.h"

#define CONNECT_TIMEOUT (10 * SECOND)

struct client {
    CURLM *multi;
};

struct transfer {
    struct client *client;
    const struct client_request *request;
    struct client_reply *reply;
    CURL *easy;
    struct curl_slist *headers;
    struct deadline too_silent;
    char curl_message[CURL_ERROR_SIZE];

    /* How receive() failed, since libcurl is only told that it did. */
    int result;
    struct error *error;
};

static void transfer_clear(struct transfer *transfer) {
    if (transfer->easy)
        curl_multi_remove_handle(transfer->client->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
}
DEFINE_AUTO_VALUE(struct transfer, transfer_clear)

int client_new(struct client **ret_client, struct error *error) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, ERROR_INTERNAL, "cannot start libcurl");

    AUTO(client_free) struct client *client = NEW(struct client);
    client->multi = curl_multi_init();
    if (!client->multi)
        return error_set(error, ERROR_INTERNAL, "cannot start libcurl");

    *ret_client = TAKE_POINTER(client);
    return 0;
}

void client_free(struct client *client) {
    if (!client)
        return;
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    free(client);
}

void client_reply_clear(struct client_reply *reply) {
    buffer_clear(&reply->body);
}

static void restart_silence(struct transfer *transfer) {
    int64_t silence = transfer->request->silence;
    transfer->too_silent = silence > 0 ? deadline_in(silence) : DEADLINE_NEVER;
}

static int take_body(struct transfer *transfer, const void *bytes, size_t length,
                     struct error *error) {
    const struct client_request *request = transfer->request;
    struct client_reply *reply = transfer->reply;

    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    if (request->consume && reply->status == 200)
        return request->consume(request->context, bytes, length, error);

    buffer_append(&reply->body, bytes, length);
    if (reply->body.failed)
        return error_set(error, ERROR_TOO_LARGE, "the reply from %s is over %zu bytes",
                         request->url, reply->body.limit);
    return 0;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    transfer->result = take_body(transfer, bytes, size * count, transfer->error);

    /* Only now, since time that the consumer took is not the server's silence. */
    restart_silence(transfer);
    return transfer->result < 0 ? CURL_WRITEFUNC_ERROR : size * count;
}

static bool set_headers(struct transfer *transfer) {
    const struct text_list *headers = &transfer->request->headers;
    for (size_t i = 0; i < headers->count; i++) {
        struct curl_slist *longer = curl_slist_append(transfer->headers, headers->items[i]);
        if (!longer)
            return false;
        transfer->headers = longer;
    }
    return curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers) == CURLE_OK;
}

static bool set_options(struct transfer *transfer) {
    const struct client_request *request = transfer->request;
    const struct client_signature *signature = request->signature;

#define SET(option, value) (curl_easy_setopt(transfer->easy, CURLOPT_##option, value) == CURLE_OK)
    return SET(URL, request->url) && SET(CUSTOMREQUEST, request->method) &&
           (!request->body || SET(POSTFIELDS, request->body)) &&
           (!signature || (SET(AWS_SIGV4, signature->scope) && SET(USERNAME, signature->key_id) &&
                           SET(PASSWORD, signature->key))) &&
           (!client_url_is_loopback(request->url) || SET(PROXY, "")) &&
           SET(PROTOCOLS_STR, "http,https") && SET(FOLLOWLOCATION, 0L) && SET(NOSIGNAL, 1L) &&
           SET(CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT) &&
           SET(USERAGENT, "berth/" BERTH_VERSION) && SET(WRITEFUNCTION, receive) &&
           SET(WRITEDATA, transfer) && SET(ERRORBUFFER, transfer->curl_message);
#undef SET
}

static enum error_code code_for(CURLcode code) {
    switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return ERROR_UNAVAILABLE;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return ERROR_DISCONNECTED;
    case CURLE_OPERATION_TIMEDOUT:
        return ERROR_TIMED_OUT;
    default:
        return ERROR_PROTOCOL;
    }
}

static int conclude(struct transfer *transfer, CURLcode code, struct error *error) {
    TRY(transfer->result);
    if (code != CURLE_OK)
        return error_set(error, code_for(code), "%s: %s", transfer->request->url,
                         *transfer->curl_message ? transfer->curl_message
                                                 : curl_easy_strerror(code));

    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &transfer->reply->status);
    transfer->reply->retry_after = MIN(MAX(seconds, 0), DAY / SECOND) * SECOND;
    return 0;
}

static int wait_for_activity(struct transfer *transfer, struct error *error) {
    const struct client_request *request = transfer->request;
    struct deadline deadline = deadline_earlier(request->deadline, transfer->too_silent);
    if (deadline_passed(deadline))
        return error_set(error, ERROR_TIMED_OUT, "%s did not answer in time", request->url);

    /* libcurl has no way to say "for ever". */
    int timeout = deadline_left(deadline_earlier(deadline, deadline_in(MINUTE)));
    struct curl_waitfd cancel = {.fd = request->cancel_fd, .events = CURL_WAIT_POLLIN};
    if (curl_multi_poll(transfer->client->multi, &cancel, cancel.fd >= 0, timeout, NULL) !=
        CURLM_OK)
        return error_set(error, ERROR_INTERNAL, "cannot wait for %s", request->url);

    if (cancel.revents != 0)
        return error_set(error, ERROR_INTERRUPTED, "the request to %s was cancelled", request->url);
    return 0;
}

int client_perform(struct client *client, const struct client_request *request,
                   struct client_reply *ret_reply, struct error *error) {
    *ret_reply = (struct client_reply){.body = BUFFER_WITH_LIMIT(CLIENT_REPLY_SIZE_MAX)};
    AUTO(transfer_clear) struct transfer transfer = {
        .client = client,
        .request = request,
        .reply = ret_reply,
        .easy = curl_easy_init(),
        .error = error,
    };
    if (!transfer.easy || !set_options(&transfer) || !set_headers(&transfer) ||
        curl_multi_add_handle(client->multi, transfer.easy) != CURLM_OK)
        return error_set(error, ERROR_INTERNAL, "cannot prepare a request to %s", request->url);

    for (restart_silence(&transfer);;) {
        int count = 0;
        if (curl_multi_perform(client->multi, &count) != CURLM_OK)
            return error_set(error, ERROR_INTERNAL, "cannot make a request to %s", request->url);

        const CURLMsg *done = curl_multi_info_read(client->multi, &count);
        if (done)
            return conclude(&transfer, done->data.result, error);
        TRY(wait_for_activity(&transfer, error));
    }
}
