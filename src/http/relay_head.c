#include "http/relay_head.h"

#include "base/text.h"
#include "http/syntax.h"

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

#define IS_AMONG(name, ...) is_among(name, (const char *const[]){__VA_ARGS__, NULL})

static bool is_replaced(const struct http_upstream *upstream, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < upstream->headers.count; i++) {
        const char *line = upstream->headers.items[i];
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return true;
    }
    return upstream->body && IS_AMONG(name, "Content-Length", "Transfer-Encoding", "Expect");
}

/* Whether this connection is kept is our business. The other items are for the upstream to see. */
static void append_connection(const struct http_request *request, struct buffer *head) {
    AUTO(text_list_clear) struct text_list items = {0};
    http_request_header_items(request, "Connection", &items);

    bool any = false;
    for (size_t i = 0; i < items.count; i++)
        if (!IS_AMONG(items.items[i], "close", "keep-alive"))
            buffer_append_format(head, "%s%s",
                                 TAKE(any, true) ? ", " : "Connection: ", items.items[i]);
    if (any)
        buffer_append_text(head, "\r\n");
}

int relay_write_request_head(const struct http_exchange *exchange,
                             const struct http_upstream *upstream, struct buffer *head,
                             struct error *error) {
    const struct http_request *request = http_exchange_request(exchange);
    buffer_append_format(head, "%s %s%s%s HTTP/1.1\r\n", request->method, request->path,
                         *request->query ? "?" : "", request->query);

    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_request_header *header = &request->headers[i];
        if (!IS_AMONG(header->name, "Connection", "Keep-Alive") &&
            !is_replaced(upstream, header->name))
            buffer_append_format(head, "%s: %s\r\n", header->name, header->value);
    }
    for (size_t i = 0; i < upstream->headers.count; i++) {
        if (!http_header_is_safe("any", upstream->headers.items[i]))
            return error_set(error, ERROR_INTERNAL, "a header to relay has a control character");
        buffer_append_format(head, "%s\r\n", upstream->headers.items[i]);
    }

    /* HTTP/1.0 needs none. */
    if (!http_request_header(request, "Host") && !is_replaced(upstream, "Host"))
        buffer_append_text(head, "Host:\r\n");
    if (upstream->body && (upstream->body->length > 0 || http_body_length(exchange) != 0))
        buffer_append_format(head, "Content-Length: %zu\r\n", upstream->body->length);
    append_connection(request, head);
    buffer_append_text(head, "\r\n");
    return head->failed ? error_set(error, ERROR_INTERNAL, "the head to relay is too large") : 0;
}

void relay_adopt_response_headers(struct http_exchange *exchange,
                                  const struct response_parser *response) {
    http_drop_headers(exchange);
    for (size_t i = 0; i < response->names.count; i++) {
        const char *name = response->names.items[i];
        if (!IS_AMONG(name, "Date", "Connection", "Content-Length", "Transfer-Encoding") &&
            !(response->status == 101 && IS_AMONG(name, "Upgrade")))
            http_add_header(exchange, name, response->values.items[i]);
    }
}

const char *relay_response_header(const struct response_parser *response, const char *name) {
    for (size_t i = 0; i < response->names.count; i++)
        if (strcasecmp(response->names.items[i], name) == 0)
            return response->values.items[i];
    return "";
}
