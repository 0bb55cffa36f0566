/* A session: leave for the holder of an attach token to reach one thing in one sandbox. */
#pragma once

#include "base/crypto.h"
#include "model/id.h"

#define SESSION_PATH_LENGTH_MAX 4096

enum session_kind {
    SESSION_PROCESS,
    SESSION_TERMINAL,
    SESSION_FILE_WATCH,
    SESSION_PORT,
    SESSION_PROTOCOL,
    SESSION_KIND_COUNT,
};

/* "process", "terminal", "file_watch", "port" or "protocol". */
const char *session_kind_name(enum session_kind kind);
bool session_kind_parse(const char *name, enum session_kind *ret_kind);

bool session_kind_has_process(enum session_kind kind);

/* Whether it leads to a port. Such a session takes many connections at once; any other, one. */
bool session_kind_has_port(enum session_kind kind);

/* Like the ids of model/id.h, but each kind has a prefix of its own. */
struct session_id {
    char text[ID_TEXT_SIZE];
};

struct session_id session_id_generate(enum session_kind kind);
int session_id_parse(const char *text, struct session_id *ret_id, struct error *error);

/* The prefix that `text` starts with; a process's if it has none. */
const char *session_id_prefix(const char *text);

/* For an id that was generated or parsed. Ids of all kinds sort by age by their UUID. */
enum session_kind session_id_kind(const struct session_id *id);
const char *session_id_uuid(const struct session_id *id);

enum session_protocol {
    SESSION_SPEAKS_NOTHING,
    SESSION_SPEAKS_HTTP,
    SESSION_SPEAKS_TCP,
    SESSION_SPEAKS_CDP,
    SESSION_PROTOCOL_COUNT,
};

/* "", "http", "tcp" or "cdp". */
const char *session_protocol_name(enum session_protocol protocol);
bool session_protocol_parse(const char *name, enum session_protocol *ret_protocol);

/* What a session without a process leads to. Members that its kind does not use are zero. */
struct session_target {
    uint16_t port;
    enum session_protocol protocol;
    char path[SESSION_PATH_LENGTH_MAX + 1]; /* UTF-8 */
    bool recursive;
};

enum session_state {
    SESSION_PENDING,      /* nobody has connected yet */
    SESSION_OPEN,         /* a client is attached; for a port, one has connected */
    SESSION_RECONNECTING, /* its client has left, and may come back */
    SESSION_CLOSED,       /* its process is known to have ended, or it has expired */
    SESSION_REVOKED,      /* the only state that is never left */
    SESSION_FAILED,       /* its process could not be started */
    SESSION_STATE_COUNT,
};

const char *session_state_name(enum session_state state);
bool session_state_parse(const char *name, enum session_state *ret_state);

struct session {
    struct session_id id;
    enum session_kind kind;
    struct sandbox_id sandbox;
    struct session_target target;

    /* For a kind that has a process. */
    struct session_id process; /* its own id, unless the process came from another sandbox */
    bool has_terminal;
    bool started;
    bool rewound; /* the sandbox was rolled back since its output was last read */

    enum session_state state;
    int64_t reconnect_count;
    struct digest token_hash;
    int64_t token_expires_at;
    int64_t created_at;
    int64_t updated_at;
    int64_t expires_at;
};

/* The store knows neither who is connected nor the time. This adds both to the state that it gave.
 */
enum session_state session_current_state(const struct session *session, bool connected,
                                         int64_t now);

/* Zeroed, it is empty. */
struct session_page {
    struct session *items;
    size_t count;
    bool more;
};

void session_page_clear(struct session_page *page);
DEFINE_AUTO_VALUE(struct session_page, session_page_clear)
