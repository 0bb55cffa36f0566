#include "cli/mcp/answer.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/text.h"

struct mcp_answer {
    struct mcp_transport *transport;
    bool is_batch;
    _Atomic unsigned references;
    pthread_mutex_t lock; /* guards `replies` */
    json_t *replies;
};

struct mcp_answer *mcp_answer_new(struct mcp_transport *transport, bool is_batch) {
    struct mcp_answer *answer = NEW(struct mcp_answer);
    *answer = (struct mcp_answer){transport, is_batch, 1, PTHREAD_MUTEX_INITIALIZER, json_array()};
    return answer;
}

struct mcp_answer *mcp_answer_ref(struct mcp_answer *answer) {
    atomic_fetch_add(&answer->references, 1);
    return answer;
}

void mcp_answer_unref(struct mcp_answer *answer) {
    if (!answer || atomic_fetch_sub(&answer->references, 1) > 1)
        return;

    const json_t *first = json_array_get(answer->replies, 0);
    if (first)
        mcp_transport_write(answer->transport, answer->is_batch ? answer->replies : first);
    json_decref(answer->replies);
    free(answer);
}

static void add_reply(const struct mcp_request *request, const char *kind, json_t *value) {
    json_t *reply = json_pack("{s:s, s:O?, s:o}", "jsonrpc", "2.0", "id", request->id, kind, value);
    LOCK_SCOPE(&request->answer->lock);
    json_array_append_new(request->answer->replies, reply);
}

json_t *mcp_describe_server(void) {
    return json_pack("{s:s, s:s}", "name", "berth", "version", BERTH_VERSION);
}

void mcp_reply(const struct mcp_request *request, json_t *result) {
    if (request->is_stateless)
        json_object_update_new(result, json_pack("{s:s, s:{s:o}}", "resultType", "complete",
                                                 "_meta", "io.modelcontextprotocol/serverInfo",
                                                 mcp_describe_server()));
    add_reply(request, "result", result);
}

void mcp_refuse(const struct mcp_request *request, enum rpc_error_code code, json_t *data,
                const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_format_list(format, arguments);
    va_end(arguments);

    text_make_printable(message);
    add_reply(request, "error",
              json_pack("{s:i, s:s, s:o*}", "code", code, "message", message, "data", data));
}
