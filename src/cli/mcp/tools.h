/* The tools. Each is a row, from which both its JSON Schema and the checks of its arguments follow.
 *
 * No argument chooses a template, a size, a user or a network policy: those are the operator's. */
#pragma once

#include "cli/mcp/holdings.h"
#include "cli/settings.h"

/* What all calls share. */
struct mcp_session {
    const struct settings *settings;
    const struct remote *remote; /* for its endpoints and its token */
    json_t *sandbox_request;     /* the body of every create */
    struct holdings *holdings;
};

struct mcp_call {
    const struct mcp_session *session;
    struct remote remote;      /* its own; it is interrupted by a cancellation or the deadline */
    json_t *arguments;         /* may be NULL */
    struct sandbox_id sandbox; /* the one that the arguments name, which is held */
    json_t *content;           /* the result's blocks */
};

enum mcp_parameter_kind {
    MCP_TEXT,
    MCP_DATA,     /* a text that may have a NUL */
    MCP_ENCODING, /* "utf-8" or "base64" */
    MCP_SANDBOX,
    MCP_SNAPSHOT,
    MCP_INTEGER,
    MCP_SWITCH,
};

struct mcp_parameter {
    const char *name;
    enum mcp_parameter_kind kind;
    const char *description;
    bool required;
    int64_t least, most; /* of an integer */
};

#define MCP_SANDBOX_PARAMETER \
    {"sandbox_id", MCP_SANDBOX, "From create_sandbox or fork_sandbox.", .required = true}

#define MCP_PARAMETERS_MAX 5

enum mcp_effect {
    MCP_READS,
    MCP_ADDS,
    MCP_DESTROYS,
};

struct mcp_tool {
    const char *name;
    const char *description;
    struct mcp_parameter parameters[MCP_PARAMETERS_MAX + 1]; /* to one without a name */
    enum mcp_effect effect;
    bool may_reach_network;

    /* Its failure is told to the model, before whatever it has added to the content. */
    int (*perform)(struct mcp_call *call, struct error *error);
};

/* Each of these ends with a tool that has no name. */
extern const struct mcp_tool mcp_sandbox_tools[], mcp_command_tools[], mcp_file_tools[];

/* NULL if there is none. */
const struct mcp_tool *mcp_tool_find(const char *name);

/* The array of "tools/list". */
json_t *mcp_tools_describe(void);

/* Checks the call's arguments, and fills in its sandbox. Null is the same as absent. */
int mcp_tool_check(const struct mcp_tool *tool, struct mcp_call *call, struct error *error);

/* ---- For a call that has been checked ---- */

#define MCP_TIMEOUT_PARAMETER "timeout_seconds"

/* How long it may take in all. */
int64_t mcp_call_patience(const struct mcp_call *call);

const char *mcp_text(const struct mcp_call *call, const char *name, const char *fallback);
int64_t mcp_integer(const struct mcp_call *call, const char *name, int64_t fallback);

json_t *mcp_text_block(const char *text);

/* Each adds a block of text, which must be UTF-8. */
void mcp_say(struct mcp_call *call, const char *format, ...) PRINTF_LIKE(2);
void mcp_show(struct mcp_call *call, const struct buffer *text);
