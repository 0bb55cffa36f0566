/* The asking side of a conversation with a keeper: one request, then its reply, and so on. */
#pragma once

#include "base/io.h"
#include "wire/message.h"

struct call {
    int socket;
    enum message_type outstanding; /* 0 if no reply is due */
    struct buffer input;
    size_t reply_size;
    struct message reply; /* valid until the next call_receive() or call_close() */
};

/* Takes over `fd`, which may be negative for a call that is not connected yet. */
#define CALL_ON(fd) ((struct call){.socket = (fd), .input = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX)})

/* `fds` may be NULL. */
int call_send(struct call *call, const struct message *request, const struct io_fds *fds,
              struct deadline deadline, struct error *error);

/* Fills call->reply. A FAILURE becomes the error. After ERROR_TIMED_OUT with call->outstanding
 * still set, it can be called again. */
int call_receive(struct call *call, struct deadline deadline, struct error *error);

/* call_send() and then call_receive(). */
int call_ask(struct call *call, const struct message *request, struct deadline deadline,
             struct error *error);

void call_close(struct call *call);
DEFINE_AUTO_VALUE(struct call, call_close)
