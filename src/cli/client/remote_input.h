/* Our standard input on its way to a command, as the frames of the WebSocket.
 *
 * Bytes are kept until the server says that the guest has them. Each frame carries its offset, so
 * after a cut they are simply sent again. A frame's `seq` is the offset of its end. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

enum input_kind {
    INPUT_UNUSED,
    INPUT_STREAM,  /* a pipe or a file: its end is passed on */
    INPUT_KEYBOARD /* a terminal: it has no end, but a way to leave */
};

struct remote_input {
    enum input_kind kind;

    /* These start zeroed. */
    struct buffer unaccepted;
    uint64_t accepted; /* the offset of `unaccepted` */
    size_t sent;       /* of `unaccepted`, on this connection */
    size_t frames;     /* that await their answer */
    bool ended;
    bool end_sent;
    bool refused;     /* the command no longer reads */
    unsigned escapes; /* Ctrl-], in a row */
};

/* What standard input is good for, if a terminal is to be `terminal`. /dev/null is unused, and
 * so is what cannot be read. */
enum input_kind remote_input_kind(enum input_kind terminal);

/* Call for each new connection. */
void remote_input_rewind(struct remote_input *input);

bool remote_input_has_room(const struct remote_input *input);

/* Reads once from `fd`. ERROR_CONFLICT if the person at a keyboard wants to leave, or has gone. */
int remote_input_read(struct remote_input *input, int fd, struct error *error);

/* The next frame that is due; NULL if there is none. */
json_t *remote_input_next_frame(struct remote_input *input);

/* Takes an "input_accepted". */
int remote_input_accept(struct remote_input *input, const json_t *frame, struct error *error);

void remote_input_clear(struct remote_input *input);
DEFINE_AUTO_VALUE(struct remote_input, remote_input_clear)
