/* What a client sends to a process. Any thread may call; no attachment is needed. */
#pragma once

#include "control/control.h"

#define INPUT_AT_THE_END UINT64_MAX

struct process_input {
    struct wire_bytes data;
    bool end; /* closes the process's standard input after the data */

    /* How many bytes of input come before these, or INPUT_AT_THE_END. The process skips what it has
     * had, so input with an offset can be sent again by a client that does not know if it arrived.
     */
    uint64_t offset;
};

/* Returns once all of it is in the process's pipe or terminal, and leaves `input->offset` just
 * after it. It wakes the sandbox if its policy allows, and otherwise waits for it. Writers to one
 * process take turns.
 *   ERROR_INVALID       the process has no input; or `end` for a terminal, which has none
 *   ERROR_CONFLICT      with no `reason`: the process no longer reads
 *   ERROR_PRECONDITION  the offset is past what the process has had
 *   ERROR_TIMED_OUT     only a part may have arrived
 *   ERROR_DISCONNECTED  likewise; the peer of `client_socket` has hung up, or the server drains */
int control_write_input(struct control *control, const struct sandbox_id *id,
                        const char *process_id, struct process_input *input, int client_socket,
                        struct deadline deadline, struct error *error);

/* ERROR_INVALID if the process has no terminal. */
int control_resize_terminal(struct control *control, const struct sandbox_id *id,
                            const char *process_id, struct terminal_size size, struct error *error);
