/* One request on its way through libcurl: what the client's own files share. */
#pragma once

#include <curl/curl.h>

#include "http/client.h"

#define CLIENT_USER_AGENT "berth/" BERTH_VERSION
#define REPLY_HEAD_SIZE_MAX (256 * KIB)

struct client {
    CURLM *multi;
    struct client_options options;
    struct text_list texts; /* what the options point to */
};

/* Must not be moved once it has run. */
struct transfer {
    struct client *client;
    const struct client_request *request;
    struct client_reply *reply;
    bool only_connects; /* and leaves `easy` for curl_easy_send() and curl_easy_recv() */

    CURL *easy;
    struct curl_slist *headers;
    struct curl_slist *proxy_headers;
    struct curl_slist *connect_to;
    struct deadline too_silent;
    size_t head_size;
    int64_t uploaded;
    char curl_message[CURL_ERROR_SIZE];

    /* How a callback failed, since libcurl is only told that it did. */
    struct error failure;
    struct error refusal; /* of an address, which counts only if no other was dialled */
    bool dialled;
};

/* Follows no redirect. */
int transfer_run(struct transfer *transfer, struct error *error);

void transfer_clear(struct transfer *transfer);
DEFINE_AUTO_VALUE(struct transfer, transfer_clear)
