#include "model/operation.h"

#include "base/text.h"

static const char *const names[OPERATION_STATE_COUNT] = {
    [OPERATION_QUEUED] = "queued",       [OPERATION_RUNNING] = "running",
    [OPERATION_SUCCEEDED] = "succeeded", [OPERATION_FAILED] = "failed",
    [OPERATION_EXPIRED] = "expired",
};

const char *operation_state_name(enum operation_state state) {
    return names[state];
}

bool operation_state_parse(const char *name, enum operation_state *ret_state) {
    for (*ret_state = 0; *ret_state < OPERATION_STATE_COUNT; ++*ret_state)
        if (text_equal(names[*ret_state], name))
            return true;
    return false;
}
