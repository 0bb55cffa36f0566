/* The conversation with the client: a line of JSON for each message, on standard input and output.
 *
 * One thread reads, and any may write. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/thread.h"

#define MCP_MESSAGE_SIZE_MAX (8 * MIB)

struct mcp_transport {
    int signals; /* borrowed. A pending one ends the conversation, and is left pending */
    int ended;   /* readable once it has ended */
    pthread_mutex_t writing;

    /* The reader's */
    struct buffer input;
    size_t handed_out; /* of `input`: the last line */
};

int mcp_transport_open(int signals, struct mcp_transport *ret_transport, struct error *error);

/* Returns 1 and a line that is good until the next call, or 0 once the conversation has ended.
 * A line that is too long is skipped, and is ERROR_TOO_LARGE. */
int mcp_transport_read(struct mcp_transport *transport, struct reader *ret_line,
                       struct error *error);

/* If the client does not take the message, the conversation ends. */
void mcp_transport_write(struct mcp_transport *transport, const json_t *message);

/* Wakes whoever waits to read or write. Nothing is written afterwards. */
void mcp_transport_end(struct mcp_transport *transport);

void mcp_transport_close(struct mcp_transport *transport);
