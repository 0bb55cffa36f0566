/* The tool calls under way, each on a thread of its own. Only the thread that reads uses these. */
#pragma once

#include "cli/mcp/answer.h"
#include "cli/mcp/tools.h"

#define MCP_CALLS_MAX 16

struct mcp_calls {
    const struct mcp_session *session;
    struct mcp_worker *workers[MCP_CALLS_MAX]; /* these start NULL */
};

/* Replies, now or later, unless it is cancelled. Any failure is the tool's result. */
void mcp_calls_start(struct mcp_calls *calls, const struct mcp_request *request,
                     const struct mcp_tool *tool, json_t *arguments);

bool mcp_calls_has(const struct mcp_calls *calls, const json_t *id);

/* An id that is NULL, unknown or answered is no error. */
void mcp_calls_cancel(struct mcp_calls *calls, const json_t *id);

void mcp_calls_cancel_all(struct mcp_calls *calls);
void mcp_calls_await_all(struct mcp_calls *calls);
