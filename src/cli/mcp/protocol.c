#include "cli/mcp/protocol.h"

#include "base/text.h"

#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define CAPABILITIES_KEY "io.modelcontextprotocol/clientCapabilities"
#define BATCH_SIZE_MAX 64

#define INSTRUCTIONS                                                                            \
    "Each sandbox is a Linux virtual machine of its own, where untrusted code is safe to run. " \
    "Create one and reuse it: its files and background processes last from call to call. Take " \
    "a snapshot before a risky step, or fork to try several approaches. Sandboxes and "         \
    "snapshots are deleted when this connection ends, so read out what should be kept."

enum era {
    ERA_HANDSHAKE = 1 << 0,
    ERA_STATELESS = 1 << 1,
};

struct revision {
    const char *name;
    enum era era;
    bool has_batches;
};

/* Newest first. */
static const struct revision revisions[] = {
    {"2026-07-28", ERA_STATELESS, false}, {"2025-11-25", ERA_HANDSHAKE, false},
    {"2025-06-18", ERA_HANDSHAKE, false}, {"2025-03-26", ERA_HANDSHAKE, true},
    {"2024-11-05", ERA_HANDSHAKE, false},
};

struct server {
    struct mcp_transport *transport;
    struct mcp_calls *calls;
    const struct revision *agreed; /* NULL before the handshake */
};

/* With `name` NULL, the newest of those eras. NULL if there is none. */
static const struct revision *find_revision(const char *name, unsigned eras) {
    for (size_t i = 0; i < ARRAY_SIZE(revisions); i++)
        if ((revisions[i].era & eras) && (!name || text_equal(name, revisions[i].name)))
            return &revisions[i];
    return NULL;
}

static json_t *list_revisions(void) {
    json_t *names = json_array();
    for (size_t i = 0; i < ARRAY_SIZE(revisions); i++)
        json_array_append_new(names, json_string(revisions[i].name));
    return names;
}

/* The next start may have other flags, so nothing is to be cached. */
static void reply_uncached(const struct mcp_request *request, json_t *result) {
    if (request->is_stateless)
        json_object_update_new(result,
                               json_pack("{s:i, s:s}", "ttlMs", 0, "cacheScope", "private"));
    mcp_reply(request, result);
}

static void initialize(struct server *server, const struct mcp_request *request, json_t *params) {
    const char *wanted = json_string_value(json_object_get(params, "protocolVersion"));
    if (!wanted) {
        mcp_refuse(request, RPC_INVALID_PARAMS, NULL, "protocolVersion must be a string");
        return;
    }

    server->agreed = find_revision(wanted, ERA_HANDSHAKE) ?: find_revision(NULL, ERA_HANDSHAKE);

    /* clang-format off */
    mcp_reply(request, json_pack("{s:s, s:{s:{}}, s:o, s:s}",
        "protocolVersion", server->agreed->name,
        "capabilities",    "tools",
        "serverInfo",      mcp_describe_server(),
        "instructions",    INSTRUCTIONS));
    /* clang-format on */
}

static void discover(struct server *server, const struct mcp_request *request, json_t *params) {
    (void)server;
    (void)params;

    /* clang-format off */
    reply_uncached(request, json_pack("{s:o, s:{s:{}}, s:s}",
        "supportedVersions", list_revisions(),
        "capabilities",      "tools",
        "instructions",      INSTRUCTIONS));
    /* clang-format on */
}

static void ping(struct server *server, const struct mcp_request *request, json_t *params) {
    (void)server;
    (void)params;
    mcp_reply(request, json_object());
}

static void list_tools(struct server *server, const struct mcp_request *request, json_t *params) {
    (void)server;
    if (json_is_string(json_object_get(params, "cursor")))
        mcp_refuse(request, RPC_INVALID_PARAMS, NULL, "the tools are one page, with no cursor");
    else
        reply_uncached(request, json_pack("{s:o}", "tools", mcp_tools_describe()));
}

static void call_tool(struct server *server, const struct mcp_request *request, json_t *params) {
    const char *name = remote_text(params, "name");
    const struct mcp_tool *tool = mcp_tool_find(name);
    json_t *arguments = json_object_get(params, "arguments");
    if (!tool)
        mcp_refuse(request, RPC_INVALID_PARAMS, NULL, "there is no tool \"%.64s\"", name);
    else if (arguments && !json_is_object(arguments) && !json_is_null(arguments))
        mcp_refuse(request, RPC_INVALID_PARAMS, NULL, "arguments must be an object");
    else
        mcp_calls_start(server->calls, request, tool, arguments);
}

static const struct method {
    const char *name;
    void (*serve)(struct server *server, const struct mcp_request *request, json_t *params);
    unsigned eras;
    bool may_come_first; /* before the handshake */
} methods[] = {
    {"initialize", initialize, ERA_HANDSHAKE, true},
    {"ping", ping, ERA_HANDSHAKE, true},
    {"server/discover", discover, ERA_STATELESS, true},
    {"tools/list", list_tools, ERA_HANDSHAKE | ERA_STATELESS, false},
    {"tools/call", call_tool, ERA_HANDSHAKE | ERA_STATELESS, false},
};

static const struct method *find_method(const char *name, enum era era) {
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
        if ((methods[i].eras & era) && text_equal(name, methods[i].name))
            return &methods[i];
    return NULL;
}

/* 0 if the request has been refused. */
static enum era era_of(const struct mcp_request *request, const json_t *params) {
    const json_t *meta = json_object_get(params, "_meta");
    json_t *version = json_object_get(meta, VERSION_KEY);
    if (!version)
        return ERA_HANDSHAKE;

    const struct revision *revision =
        find_revision(remote_text(meta, VERSION_KEY), ERA_HANDSHAKE | ERA_STATELESS);
    if (!json_is_string(version) || !json_is_object(json_object_get(meta, CAPABILITIES_KEY)))
        mcp_refuse(request, RPC_INVALID_PARAMS, NULL,
                   "_meta needs the string " VERSION_KEY " and the object " CAPABILITIES_KEY);
    else if (!revision)
        mcp_refuse(request, RPC_UNSUPPORTED_VERSION,
                   json_pack("{s:o, s:O}", "supported", list_revisions(), "requested", version),
                   "that revision of the protocol is not supported");
    else
        return revision->era;
    return 0;
}

static void serve_request(struct server *server, struct mcp_request *request, const char *name,
                          json_t *params) {
    enum era era = era_of(request, params);
    if (era == 0)
        return;
    request->is_stateless = era == ERA_STATELESS;

    const struct method *method = find_method(name, era);
    if (!method)
        mcp_refuse(request, RPC_METHOD_NOT_FOUND, NULL, "there is no method \"%.64s\"", name);
    else if (params && !json_is_object(params))
        mcp_refuse(request, RPC_INVALID_PARAMS, NULL, "params must be an object");
    else if (!request->is_stateless && !server->agreed && !method->may_come_first)
        mcp_refuse(request, RPC_INVALID_REQUEST, NULL,
                   "send \"initialize\" first, or give " VERSION_KEY " in _meta");
    else if (mcp_calls_has(server->calls, request->id))
        mcp_refuse(request, RPC_INVALID_REQUEST, NULL, "a request with this id is under way");
    else
        method->serve(server, request, params);
}

static void serve_message(struct server *server, struct mcp_answer *answer, const json_t *message) {
    json_t *id = json_object_get(message, "id");
    json_t *params = json_object_get(message, "params");
    const char *name = json_string_value(json_object_get(message, "method"));
    struct mcp_request request = {.answer = answer,
                                  .id = json_is_string(id) || json_is_integer(id) ? id : NULL};

    /* Nothing was asked of the client, and to refuse its reply could go back and forth for ever. */
    if (!name && (json_object_get(message, "result") || json_object_get(message, "error")))
        return;

    if (!name || id != request.id || !text_equal(remote_text(message, "jsonrpc"), "2.0"))
        mcp_refuse(&request, RPC_INVALID_REQUEST, NULL,
                   "a request is an object with \"jsonrpc\": \"2.0\", a method, and a string or "
                   "an integer for its id");
    else if (id)
        serve_request(server, &request, name, params);
    else if (text_equal(name, "notifications/cancelled"))
        mcp_calls_cancel(server->calls, json_object_get(params, "requestId"));
}

static void refuse_line(struct server *server, enum rpc_error_code code, const char *reason) {
    AUTO(mcp_answer_unref) struct mcp_answer *answer = mcp_answer_new(server->transport, false);
    mcp_refuse(&(struct mcp_request){.answer = answer}, code, NULL, "%s", reason);
}

static void serve_line(struct server *server, const struct reader *line) {
    const char *text = (const char *)line->data;
    if (strspn(text, " \t\r") >= line->length)
        return;

    json_error_t problem;
    json_auto_t *value = json_loadb(
        text, line->length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!value) {
        refuse_line(server, RPC_PARSE_ERROR, problem.text);
        return;
    }

    size_t count = json_array_size(value);
    bool is_batch = count > 0 && server->agreed && server->agreed->has_batches;
    if (is_batch && count > BATCH_SIZE_MAX) {
        refuse_line(server, RPC_INVALID_REQUEST, "the batch has too many messages");
        return;
    }

    AUTO(mcp_answer_unref) struct mcp_answer *answer = mcp_answer_new(server->transport, is_batch);
    for (size_t i = 0; i < (is_batch ? count : 1); i++)
        serve_message(server, answer, is_batch ? json_array_get(value, i) : value);
}

int mcp_serve(struct mcp_transport *transport, struct mcp_calls *calls, struct error *error) {
    struct server server = {.transport = transport, .calls = calls};
    for (;;) {
        struct reader line = {0};
        int result = mcp_transport_read(transport, &line, error);
        if (result > 0)
            serve_line(&server, &line);
        else if (result == -ERROR_TOO_LARGE)
            refuse_line(&server, RPC_INVALID_REQUEST, error->message);
        else
            return result;
    }
}
