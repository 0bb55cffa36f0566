#include "control/port_response.h"

#include "control/internal.h"
#include "http/syntax.h"

/* A keeper does nothing else while it has its VM saved. */
#define KEEPER_PATIENCE (5 * MINUTE)

static int blame(const struct port_response *response, const char *fault, struct error *error) {
    return error_set_detail(error, ERROR_PROTOCOL, "reason", "bad_response",
                            "port %u of sandbox %s: %s", response->address->port,
                            response->address->sandbox.text, fault);
}

/* What the guest reports of a connection that broke has no `reason`, unlike a change of state. */
static int read_bytes(struct port_response *response, struct wire_bytes *ret_bytes,
                      struct error *error) {
    struct error failure;
    int result = port_connection_read(response->connection, true, ret_bytes, &failure);
    if (result >= 0)
        return result;

    bool broke = (result == -ERROR_CONFLICT || result == -ERROR_NOT_FOUND) &&
                 !error_find_detail(&failure, "reason");
    return broke ? blame(response, failure.message, error) : error_copy(error, &failure);
}

/* Leaves the part in the keeper's reply. */
static int parse_more(struct port_response *response, struct error *error) {
    struct wire_bytes bytes = {0};
    bool ended = !TRY(read_bytes(response, &bytes, error));
    struct wire_bytes offered = {bytes.data, ended ? 0 : MIN(bytes.length, WIRE_RESPONSE_DATA_MAX)};

    struct error failure;
    struct message request = {MESSAGE_PARSE_RESPONSE,
                              .parse_response = {response->options, offered}};
    if ((response->keeper.socket < 0 &&
         node_connect(response->control->node, &response->address->sandbox, &response->keeper,
                      &failure) < 0) ||
        call_ask(&response->keeper, &request, deadline_in_scaled(KEEPER_PATIENCE), &failure) < 0)
        return blame(response, failure.message, error);

    const struct wire_response_part *part = &response->keeper.reply.response_part;
    if (part->surplus > offered.length || (ended && !part->complete))
        return blame(response, "its keeper has lost its place in the response", error);

    size_t used = offered.length - part->surplus;
    if (!ended)
        port_connection_unread(response->connection,
                               (struct wire_bytes){bytes.data + used, bytes.length - used});
    response->content = part->content;
    response->complete = part->complete;
    return 0;
}

static bool head_is_safe(const struct wire_response_head *head) {
    for (size_t i = 0; i < head->headers.count; i++)
        if (!http_header_is_safe(head->headers.items[i].name, head->headers.items[i].value))
            return false;
    return head->status >= 200 || head->status == 101;
}

int port_response_read_head(struct port_response *response, struct wire_response_head *ret_head,
                            struct error *error) {
    do {
        TRY(parse_more(response, error));
        *ret_head = response->keeper.reply.response_part.head;
    } while (ret_head->status == 0);

    if (!head_is_safe(ret_head) || (ret_head->sized && response->content.length > ret_head->length))
        return blame(response, "its keeper has passed on a malformed head", error);
    response->sized = ret_head->sized;
    response->length_left = ret_head->length - response->content.length;
    return 0;
}

static int count_more(struct port_response *response, struct error *error) {
    struct wire_bytes *content = &response->content;
    if (!TRY(read_bytes(response, content, error)))
        return blame(response, "the connection was closed in the middle of the response", error);

    content->length = MIN(content->length, response->length_left);
    response->length_left -= content->length;
    response->complete = response->length_left == 0;
    return 0;
}

bool port_response_is_at_hand(const struct port_response *response) {
    return response->content.length > 0 || response->complete;
}

int port_response_read(struct port_response *response, struct wire_bytes *ret_bytes,
                       struct error *error) {
    while (!port_response_is_at_hand(response))
        TRY((response->sized ? count_more : parse_more)(response, error));

    *ret_bytes = TAKE_STRUCT(response->content);
    return ret_bytes->length > 0;
}

void port_response_clear(struct port_response *response) {
    call_close(&response->keeper);
}
