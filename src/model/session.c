#include "model/session.h"

#include "base/text.h"

static const char *const kinds[SESSION_KIND_COUNT] = {
    [SESSION_PROCESS] = "process",       [SESSION_TERMINAL] = "terminal",
    [SESSION_FILE_WATCH] = "file_watch", [SESSION_PORT] = "port",
    [SESSION_PROTOCOL] = "protocol",
};

static const char *const id_prefixes[SESSION_KIND_COUNT] = {
    [SESSION_PROCESS] = "proc_", [SESSION_TERMINAL] = "term_",  [SESSION_FILE_WATCH] = "watch_",
    [SESSION_PORT] = "port_",    [SESSION_PROTOCOL] = "proto_",
};

static const char *const protocols[SESSION_PROTOCOL_COUNT] = {
    [SESSION_SPEAKS_NOTHING] = "",
    [SESSION_SPEAKS_HTTP] = "http",
    [SESSION_SPEAKS_TCP] = "tcp",
    [SESSION_SPEAKS_CDP] = "cdp",
};

static const char *const states[SESSION_STATE_COUNT] = {
    [SESSION_PENDING] = "pending",           [SESSION_OPEN] = "open",
    [SESSION_RECONNECTING] = "reconnecting", [SESSION_CLOSED] = "closed",
    [SESSION_REVOKED] = "revoked",           [SESSION_FAILED] = "failed",
};

const char *session_kind_name(enum session_kind kind) {
    return kinds[kind];
}

bool session_kind_parse(const char *name, enum session_kind *ret_kind) {
    *ret_kind = text_index(name, kinds, SESSION_KIND_COUNT);
    return *ret_kind < SESSION_KIND_COUNT;
}

bool session_kind_has_process(enum session_kind kind) {
    return kind == SESSION_PROCESS || kind == SESSION_TERMINAL;
}

bool session_kind_has_port(enum session_kind kind) {
    return kind == SESSION_PORT || kind == SESSION_PROTOCOL;
}

/* A text with no known prefix is taken for a process's, which is the commonest. */
static enum session_kind kind_by_prefix(const char *text) {
    for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++)
        if (text_after(text, id_prefixes[kind]))
            return kind;
    return SESSION_PROCESS;
}

struct session_id session_id_generate(enum session_kind kind) {
    struct session_id id = {{0}};
    id_generate(id_prefixes[kind], id.text);
    return id;
}

int session_id_parse(const char *text, struct session_id *ret_id, struct error *error) {
    return id_parse(session_id_prefix(text), "session_id", text, ret_id->text, error);
}

const char *session_id_prefix(const char *text) {
    return id_prefixes[kind_by_prefix(text)];
}

enum session_kind session_id_kind(const struct session_id *id) {
    return kind_by_prefix(id->text);
}

const char *session_id_uuid(const struct session_id *id) {
    return id->text + strlen(session_id_prefix(id->text));
}

const char *session_protocol_name(enum session_protocol protocol) {
    return protocols[protocol];
}

bool session_protocol_parse(const char *name, enum session_protocol *ret_protocol) {
    *ret_protocol = text_index(name, protocols, SESSION_PROTOCOL_COUNT);
    return *ret_protocol < SESSION_PROTOCOL_COUNT;
}

const char *session_state_name(enum session_state state) {
    return states[state];
}

bool session_state_parse(const char *name, enum session_state *ret_state) {
    *ret_state = text_index(name, states, SESSION_STATE_COUNT);
    return *ret_state < SESSION_STATE_COUNT;
}

enum session_state session_current_state(const struct session *session, bool connected,
                                         int64_t now) {
    if (connected || (session->state != SESSION_PENDING && session->state != SESSION_OPEN))
        return session->state;
    if (now >= session->expires_at)
        return SESSION_CLOSED;
    if (session->state == SESSION_OPEN && !session_kind_has_port(session->kind))
        return SESSION_RECONNECTING;
    return session->state;
}

void session_page_clear(struct session_page *page) {
    free(page->items);
    *page = (struct session_page){0};
}
