/* The agent counts a process's input, and skips what it has had. So, as with output, whatever cuts
 * the conversation, the remedy is to ask again. Input has a call of its own, since its reply waits
 * for as long as the process does not read. */
#include "control/input.h"

#include <inttypes.h>

#include "base/text.h"
#include "control/internal.h"
#include "wire/stream.h"

/* A VM that is paused for a snapshot gives no sign when it runs again. */
#define RETRY_INTERVAL 50

#define SEND_PATIENCE (30 * SECOND)

/* Two writers that both found the input's end would take each other's bytes for their own. */
struct input_turn {
    LIST_ENTRY(input_turn) links;
    struct control *control; /* once it is in the list */
    const struct sandbox_id *sandbox;
    const char *process_id;
    bool awaited; /* guarded by the control's lock */
};

struct writer {
    struct subscription subscription;
    struct input_turn turn;
    struct call call;
    int64_t generation; /* of the sandbox, to which the offset belongs */
    int client_socket;
    struct deadline deadline;
};

static bool take_turn(struct control *control, struct input_turn *own) {
    LOCK_SCOPE(&control->lock);
    struct input_turn *other = NULL;
    LIST_FOREACH(other, &control->input_turns, links) {
        if (text_equal(other->sandbox->text, own->sandbox->text) &&
            text_equal(other->process_id, own->process_id)) {
            other->awaited = true;
            return false;
        }
    }
    own->control = control;
    LIST_INSERT_HEAD(&control->input_turns, own, links);
    return true;
}

/* Returns whether another writer is waiting. */
static bool give_up_turn(struct input_turn *turn) {
    LOCK_SCOPE(&turn->control->lock);
    LIST_REMOVE(turn, links);
    return turn->awaited;
}

static void writer_clear(struct writer *writer) {
    call_close(&writer->call);
    if (writer->turn.control && give_up_turn(&writer->turn))
        control_announce(writer->turn.control, writer->turn.sandbox);
    subscription_end(&writer->subscription);
}
DEFINE_AUTO_VALUE(struct writer, writer_clear)

/* Returns 0 if the conversation was cut. */
static int try_asking(struct writer *writer, const struct message *request, struct error *error) {
    struct call *call = &writer->call;
    int result = call_send(call, request, NULL, deadline_in_scaled(SEND_PATIENCE), error);
    if (result >= 0) {
        struct guest_wait wait = {writer->client_socket, -1, writer->deadline};
        TRY(guest_wait_for(&wait, call->socket, error));
        result = call_receive(call, deadline_in_scaled(SEND_PATIENCE), error);
    }

    if (result == -ERROR_UNSUPPORTED)
        return error_set(error, ERROR_INVALID, "the process was started without input");
    if (result != -ERROR_DISCONNECTED && result != -ERROR_INTERRUPTED)
        return result < 0 ? result : 1;
    call_close(call);
    return 0;
}

/* Returns 0 if the offer must be made again. A guest that is still passing on an earlier writer's
 * bytes takes none. */
static int try_offering(struct writer *writer, struct wire_write write, struct error *error) {
    if (!TRY(try_asking(writer, &(struct message){MESSAGE_INPUT, .write = write}, error)))
        return 0;

    uint64_t reached = writer->call.reply.written.offset;
    if (reached < write.offset || reached > INT64_MAX / 2)
        return error_set(error, ERROR_PROTOCOL,
                         "the guest claims offset %" PRIu64 " after input from %" PRIu64, reached,
                         write.offset);
    return reached > write.offset || write.data.length == 0;
}

/* Gives how many bytes the process has had in all. */
static int offer(struct writer *writer, struct wire_write write, uint64_t *ret_reached,
                 struct error *error) {
    for (;;) {
        bool connected = writer->call.socket >= 0 ||
                         TRY(streams_try_connecting(&writer->subscription, &writer->generation,
                                                    &writer->call, error));
        if (connected && TRY(try_offering(writer, write, error))) {
            *ret_reached = writer->call.reply.written.offset;
            return 0;
        }

        struct deadline retry = connected ? deadline_in(RETRY_INTERVAL) : DEADLINE_NEVER;
        int result = subscription_wait(&writer->subscription, writer->client_socket,
                                       deadline_earlier(retry, writer->deadline), error);
        if (result != -ERROR_TIMED_OUT || deadline_passed(writer->deadline))
            TRY(result);
    }
}

static int write_all(struct writer *writer, struct process_input *input, struct error *error) {
    const char *id = writer->turn.process_id;
    if (input->offset == INPUT_AT_THE_END)
        TRY(offer(writer, (struct wire_write){.id = id}, &input->offset, error));

    uint64_t start = input->offset;
    uint64_t end = start + input->data.length;
    for (uint64_t reached = start; reached < end;) {
        struct wire_bytes rest = {input->data.data + (reached - start),
                                  MIN(end - reached, WIRE_TRANSFER_MAX)};
        TRY(offer(writer, (struct wire_write){id, reached, rest, false}, &reached, error));
    }

    input->offset = end;
    return input->end ? offer(writer, (struct wire_write){id, end, {0}, true}, &end, error) : 0;
}

int control_write_input(struct control *control, const struct sandbox_id *id,
                        const char *process_id, struct process_input *input, int client_socket,
                        struct deadline deadline, struct error *error) {
    TRY(process_id_check(process_id, error));
    AUTO(writer_clear) struct writer writer = {
        .turn = {.sandbox = id, .process_id = process_id},
        .call = CALL_ON(-1),
        .generation = GENERATION_UNKNOWN,
        .client_socket = client_socket,
        .deadline = deadline,
    };
    TRY(subscription_begin(control, id, &writer.subscription, error));

    /* A sandbox that may not be woken is waited for, unless its processes are gone. */
    int used = sandbox_use(control, id, IDLE_SINCE_COMMAND, error);
    if (used != -ERROR_CONFLICT)
        TRY(used);

    while (!take_turn(control, &writer.turn))
        TRY(subscription_wait(&writer.subscription, client_socket, deadline, error));
    return write_all(&writer, input, error);
}

int control_resize_terminal(struct control *control, const struct sandbox_id *id,
                            const char *process_id, struct terminal_size size,
                            struct error *error) {
    TRY(process_id_check(process_id, error));
    AUTO(call_close) struct call call = CALL_ON(-1);
    struct message request = {MESSAGE_RESIZE, .resize = {process_id, {size.columns, size.rows}}};
    int result = agent_ask_once(control, id, &request, &call, error);
    if (result == -ERROR_UNSUPPORTED)
        return error_set(error, ERROR_INVALID, "the process was started without a terminal");
    return result;
}
