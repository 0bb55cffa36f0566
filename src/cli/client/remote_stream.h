/* A stream of server-sent events that each hold a JSON object. */
#pragma once

#include "cli/client/remote.h"

#define STREAM_EVENT_SIZE_MAX (4 * MIB)

/* The server may take 45 s to attach, and then sends something every 15 s. */
#define STREAM_SILENCE_MAX MINUTE

/* A stream that was cut after this long had been working, even if it had nothing to say. */
#define STREAM_WORKING_AGE SECOND

struct remote_stream {
    /* Its failure ends the read. */
    int (*deliver)(void *context, const char *type, const json_t *object, struct error *error);
    void *context;

    uint64_t last_id; /* of the last event that was delivered; the next read resumes after it */

    /* Of the last read */
    int64_t retry_after;
    bool was_working; /* it delivered something new, or was cut only after a while */
};

/* Reads until the server ends the stream. An "error" event is a failure: ERROR_BUSY if it is worth
 * a retry, else ERROR_CONFLICT. */
int remote_stream_read(struct remote *remote, struct remote_stream *stream, const char *url,
                       const char *token, struct error *error);

/* Does that for one event, however it has come. */
int remote_stream_take(struct remote_stream *stream, const char *type, const json_t *object,
                       uint64_t id, struct error *error);
