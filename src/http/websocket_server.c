#include "http/websocket_server.h"

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "http/websocket_key.h"
#include "http/websocket_transport.h"

#define READ_SIZE (64 * KIB)

bool websocket_is_requested(const struct http_request *request) {
    return http_request_header_has(request, "Upgrade", "websocket");
}

static bool key_is_valid(const char *key) {
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KIB);
    return key && base64_decode(&bytes, key, strlen(key)) && bytes.length == WEBSOCKET_KEY_SIZE;
}

static int refuse(const char *header, const char *rule, struct error *error) {
    return error_set_detail(error, ERROR_INVALID, "field", header,
                            "this is not a WebSocket handshake: %s must be %s", header, rule);
}

int websocket_check_request(struct http_exchange *exchange, struct error *error) {
    const struct http_request *request = http_exchange_request(exchange);
    const char *version = http_request_header(request, "Sec-WebSocket-Version") ?: "";

    if (!websocket_is_requested(request))
        return refuse("Upgrade", "\"websocket\"", error);
    if (!http_request_header_has(request, "Connection", "upgrade"))
        return refuse("Connection", "\"Upgrade\"", error);
    if (!text_equal(request->method, "GET") || http_body_length(exchange) != 0)
        return error_set(error, ERROR_INVALID, "a WebSocket handshake is a GET without a body");
    if (!key_is_valid(http_request_header(request, "Sec-WebSocket-Key")))
        return refuse("Sec-WebSocket-Key", "16 bytes in base64", error);
    if (!text_equal(version, WEBSOCKET_VERSION)) {
        http_add_header(exchange, "Sec-WebSocket-Version", WEBSOCKET_VERSION);
        return refuse("Sec-WebSocket-Version", WEBSOCKET_VERSION, error);
    }
    return 0;
}

static int send_output(const struct websocket_transport *transport, struct buffer *output,
                       struct error *error) {
    return io_send_available(transport->socket, output, error);
}

static int receive_input(const struct websocket_transport *transport, struct buffer *input,
                         struct error *error) {
    return io_receive_available(transport->socket, input, READ_SIZE, NULL, error);
}

int websocket_accept(struct http_exchange *exchange, const char *protocol, size_t message_max,
                     struct websocket **ret_websocket, struct error *error) {
    TRY(websocket_check_request(exchange, error));

    const char *key = http_request_header(http_exchange_request(exchange), "Sec-WebSocket-Key");
    http_add_header(exchange, "Sec-WebSocket-Accept", websocket_prove(key).text);
    if (protocol)
        http_add_header(exchange, WEBSOCKET_PROTOCOL_HEADER, protocol);

    AUTO(buffer_clear) struct buffer early = BUFFER_WITH_LIMIT(HTTP_BODY_PIECE_MAX);
    const struct websocket_transport transport = {
        .socket = TRY(http_take_over(exchange, "websocket", &early, error)),
        .send = send_output,
        .receive = receive_input,
    };
    return websocket_new(&transport, &(struct reader){.data = early.data, .length = early.length},
                         message_max, ret_websocket, error);
}
