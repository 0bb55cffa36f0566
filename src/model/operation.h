/* An operation: one requested change to a sandbox. It owns no memory. */
#pragma once

#include "model/id.h"
#include "model/lifecycle.h"

enum operation_state {
    OPERATION_QUEUED,
    OPERATION_RUNNING,
    OPERATION_SUCCEEDED,
    OPERATION_FAILED,
    OPERATION_EXPIRED, /* it was not begun in time */
    OPERATION_STATE_COUNT,
};

struct operation {
    struct operation_id id;
    enum operation_kind kind;
    struct sandbox_id sandbox;
    enum operation_state state;

    /* Once begun, the state in which it found the sandbox, so that it can be run again. */
    bool begun;
    enum sandbox_state from;
    unsigned attempts;

    enum sandbox_state outcome; /* when it has succeeded: the sandbox's state then */
    bool already_completed;     /* and whether there was nothing to do */
    struct error failure;       /* when it has failed or expired */

    int64_t created_at;
    int64_t started_at;   /* 0 until then */
    int64_t completed_at; /* 0 until then */
    int64_t updated_at;
};

const char *operation_state_name(enum operation_state state);
bool operation_state_parse(const char *name, enum operation_state *ret_state);

static inline bool operation_has_ended(const struct operation *operation) {
    return operation->state != OPERATION_QUEUED && operation->state != OPERATION_RUNNING;
}
