#include "wire/call.h"

int call_send(struct call *call, const struct message *request, const struct io_fds *fds,
              struct deadline deadline, struct error *error) {
    AUTO(buffer_clear) struct buffer frame = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    message_append(&frame, 0, request);
    if (frame.failed)
        return error_set(error, ERROR_TOO_LARGE, "the request does not fit in a frame");

    call->outstanding = request->type;
    return io_send(call->socket, frame.data, frame.length, fds, deadline, error);
}

int call_receive(struct call *call, struct deadline deadline, struct error *error) {
    message_clear(&call->reply);
    buffer_consume(&call->input, TAKE(call->reply_size, 0));

    struct frame frame;
    size_t used = 0;
    while (!TRY(frame_parse(call->input.data, call->input.length, &frame, &used, error))) {
        size_t most = MAX(call->input.capacity, 4 * KIB);
        TRY(io_receive(call->socket, &call->input, most, NULL, deadline, error));
    }
    call->reply_size = used;

    if (!message_answers(frame.type, TAKE(call->outstanding, 0)))
        return error_set(error, ERROR_PROTOCOL, "the keeper sent a reply of type %u", frame.type);
    TRY(message_decode(&frame, &call->reply, error));

    const struct wire_failure *failure = &call->reply.failure;
    if (frame.type != MESSAGE_FAILURE)
        return 0;
    error_fill(error, (enum error_code)failure->code, 0, "%s", failure->message);
    if (*failure->field)
        error_add_detail(error, "field", failure->field);
    return -(int)failure->code;
}

int call_ask(struct call *call, const struct message *request, struct deadline deadline,
             struct error *error) {
    TRY(call_send(call, request, NULL, deadline, error));
    return call_receive(call, deadline, error);
}

void call_close(struct call *call) {
    close_fd(&call->socket);
    message_clear(&call->reply);
    buffer_clear(&call->input);
    *call = CALL_ON(-1);
}
