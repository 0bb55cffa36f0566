/* The messages that clients send to process.Process. Outputs start zeroed, and need clearing even
 * after a failure. */
#pragma once

#include "api/call.h"

struct e2b_start {
    struct command command; /* without its user and its timeout, which come as headers */
    char *tag;
    bool from_home; /* as in struct run_options */
};

void e2b_start_clear(struct e2b_start *start);
DEFINE_AUTO_VALUE(struct e2b_start, e2b_start_clear)

int e2b_parse_start(const json_t *message, struct e2b_start *start, struct error *error);

/* The body of a unary call, which may have only the `known` members. */
int e2b_parse_process_call(struct api_call *call, const char *const *known, json_t **ret_message,
                           struct error *error);

/* Each reads one member of `message`, which must be there: "pty", "signal" and "input". */
int e2b_parse_terminal(const json_t *message, struct terminal_size *ret_size, struct error *error);
int e2b_parse_signal(const json_t *message, int *ret_signal, struct error *error);
int e2b_parse_input(const json_t *message, struct buffer *bytes, bool *ret_for_terminal,
                    struct error *error);

/* Finds the process that the member "process" selects; `answer` is as for control_find_process().
 * For the second, one that has ended is ERROR_NOT_FOUND. */
int e2b_find_process(struct api_call *call, const json_t *message, struct call *answer,
                     struct error *error);
int e2b_find_running_process(struct api_call *call, const json_t *message, struct call *answer,
                             struct error *error);
