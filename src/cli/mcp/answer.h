/* What goes back for one line from the client: a reply, or for a batch an array of them.
 *
 * It is written when its last reference is dropped, unless nobody has replied. */
#pragma once

#include "cli/mcp/transport.h"

enum rpc_error_code {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_UNSUPPORTED_VERSION = -32022,
};

struct mcp_answer;

struct mcp_answer *mcp_answer_new(struct mcp_transport *transport, bool is_batch);
struct mcp_answer *mcp_answer_ref(struct mcp_answer *answer);
void mcp_answer_unref(struct mcp_answer *answer);
DEFINE_AUTO_POINTER(struct mcp_answer, mcp_answer_unref)

struct mcp_request {
    struct mcp_answer *answer;
    json_t *id;        /* NULL if it could not be read */
    bool is_stateless; /* of a revision that has no handshake, and asks more of each result */
};

/* These take over `result` and `data`. The latter may be NULL. */
void mcp_reply(const struct mcp_request *request, json_t *result);
void mcp_refuse(const struct mcp_request *request, enum rpc_error_code code, json_t *data,
                const char *format, ...) PRINTF_LIKE(4);

/* This program's name and version. */
json_t *mcp_describe_server(void);
