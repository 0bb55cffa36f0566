/* A client's stream of one process's output.
 *
 * The agent keeps the output, and this only ever asks for it "from offset N". So whatever cuts the
 * conversation (a pause, a suspension, a reset of the link), the remedy is to ask again. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/egress.h"
#include "wire/guest_trust.h"

#define STREAMS_PER_SANDBOX_MAX 512

/* A client that comes straight back may be here before its old connection's end has been noticed.
 */
#define HANDOVER_PATIENCE SECOND

struct attachment {
    struct subscription subscription;
    struct session_id process;
    int64_t generation; /* of the sandbox, to which the offset belongs */
    bool rewound;       /* and the reader has not been told yet */
    struct call call;
    bool cut; /* there is no point in connecting again until the sandbox changes */
    uint32_t pid;
    uint64_t offset;
};

/* After a rollback the same offset means other output. One that is past any end makes the agent
 * report a gap, and start again. */
static void rewind_output(struct attachment *attachment) {
    attachment->rewound = true;
    if (attachment->offset > 0)
        attachment->offset = UINT64_MAX;
}

static int take_place(struct subscription *own, const struct session_id *session,
                      struct error *error) {
    LOCK_SCOPE(&own->control->lock);
    size_t streams = 0;
    struct subscription *other = NULL;
    LIST_FOREACH(other, &own->control->subscriptions, links) {
        if (text_equal(other->session.text, session->text))
            return error_set_detail(error, ERROR_CONFLICT, "reason", "already_attached",
                                    "another client is attached to session %s", session->text);
        streams += *other->session.text && text_equal(other->sandbox.text, own->sandbox.text);
    }

    if (streams >= STREAMS_PER_SANDBOX_MAX)
        return error_set(error, ERROR_BUSY, "sandbox %s has %d streams open", own->sandbox.text,
                         STREAMS_PER_SANDBOX_MAX);
    own->session = *session;
    return 0;
}

/* Later ones win: Berth's own, the sandbox's, and the command's. */
static int gather_environment(struct control *control, const struct sandbox *sandbox,
                              const struct command *command, struct text_list *environment,
                              struct error *error) {
    if (TRY(egress_is_inspected(control, &sandbox->id, error)))
        text_list_add(environment, GUEST_JAVA_VARIABLE "=" GUEST_JAVA_OPTIONS);
    for (size_t i = 0; i < sandbox->request.environment.count; i++)
        text_list_set_variable(environment, sandbox->request.environment.items[i]);
    for (size_t i = 0; i < command->environment.count; i++)
        text_list_set_variable(environment, command->environment.items[i]);
    return 0;
}

static int spawn(struct attachment *attachment, const struct sandbox *sandbox,
                 const struct command *command, struct error *error) {
    struct subscription *subscription = &attachment->subscription;
    struct store *store = subscription->control->store;
    AUTO(text_list_clear) struct text_list environment = {0};
    TRY(gather_environment(subscription->control, sandbox, command, &environment, error));

    struct message request = {
        MESSAGE_SPAWN,
        .spawn = {subscription->session.text, wire_texts_of(&command->arguments),
                  wire_texts_of(&environment), command->directory,
                  command->user ?: sandbox->release.user, (uint64_t)command->timeout},
    };
    TRY(agent_ask(subscription, &request, &attachment->call, error));

    /* A power cut could undo this, but would take the process too, and abandon the session. */
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(store, STORE_LAZY, &transaction, error));
    TRY(store_mark_session_started(store, &subscription->session, error));
    return transaction_commit(&transaction, error);
}

int control_attach(struct control *control, const struct session *session, uint64_t offset,
                   struct attachment **ret_attachment, struct error *error) {
    AUTO(attachment_free) struct attachment *attachment = NEW(struct attachment);
    struct subscription *subscription = &attachment->subscription;
    attachment->call = CALL_ON(-1);
    attachment->offset = offset;
    attachment->process = session->process;
    TRY(subscription_begin(control, &session->sandbox, subscription, error));

    struct deadline deadline = deadline_in(HANDOVER_PATIENCE);
    for (int result; (result = take_place(subscription, &session->id, error)) < 0;)
        if (result != -ERROR_CONFLICT || subscription_wait(subscription, -1, deadline, NULL) < 0)
            return result;

    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(sandbox_use(control, &session->sandbox, IDLE_SINCE_COMMAND, error));
    TRY(await_running(subscription, &sandbox, deadline_in_scaled(READY_PATIENCE), error));
    attachment->generation = sandbox.generation;

    struct session latest;
    TRY(store_get_session(control->store, &session->id, &latest, error));
    if (latest.rewound)
        rewind_output(attachment);

    AUTO(command_clear) struct command command = {0};
    struct message find = {MESSAGE_GET_PROCESS, .process_name = {session->process.text}};
    TRY(TRY(store_get_command(control->store, &session->id, &command, error))
            ? spawn(attachment, &sandbox, &command, error)
            : agent_ask(subscription, &find, &attachment->call, error));

    attachment->pid = (uint32_t)attachment->call.reply.process.pid;
    *ret_attachment = TAKE_POINTER(attachment);
    return 0;
}

uint32_t attachment_pid(const struct attachment *attachment) {
    return attachment->pid;
}

static int reconnect(struct attachment *attachment, int client_socket, struct deadline deadline,
                     struct error *error) {
    struct subscription *subscription = &attachment->subscription;
    struct control *control = subscription->control;
    for (;; attachment->cut = false) {
        AUTO(sandbox_clear) struct sandbox sandbox = {0};
        TRY(store_get_sandbox(control->store, &subscription->sandbox, &sandbox, error));
        if (!sandbox_state_keeps_processes(sandbox.state))
            return sandbox_not_running(&sandbox, error);

        if (TAKE(attachment->generation, sandbox.generation) != sandbox.generation)
            rewind_output(attachment);

        if (!attachment->cut && sandbox.state == SANDBOX_RUNNING) {
            int result = node_connect(control->node, &sandbox.id, &attachment->call, error);
            if (result != -ERROR_DISCONNECTED)
                return result;
        }
        TRY(subscription_wait(subscription, client_socket, deadline, error));
    }
}

static int request_output(struct attachment *attachment, struct error *error) {
    struct message request = {MESSAGE_READ, .read = {attachment->process.text, attachment->offset}};
    return call_send(&attachment->call, &request, NULL, deadline_in_scaled(10 * SECOND), error);
}

/* Returns 1 with a reply, or 0 if the conversation was cut. */
static int await_output(struct attachment *attachment, int client_socket, struct deadline deadline,
                        struct error *error) {
    struct call *call = &attachment->call;
    int result = call->outstanding ? 0 : request_output(attachment, error);
    if (result >= 0) {
        struct pollfd fds[] = {{call->socket, POLLIN, 0}, {client_socket, POLLRDHUP, 0}};
        TRY(io_poll(fds, ARRAY_SIZE(fds), deadline, error));
        if (fds[1].revents)
            return error_set(error, ERROR_DISCONNECTED, "the client has gone");
        result = call_receive(call, deadline, error);
    }

    if (result == -ERROR_DISCONNECTED) {
        call_close(call);
        attachment->cut = true;
    }
    if (result == -ERROR_DISCONNECTED || result == -ERROR_INTERRUPTED)
        return 0;
    return result < 0 ? result : 1;
}

int attachment_read(struct attachment *attachment, int client_socket, struct deadline deadline,
                    const struct wire_output **ret_output, struct error *error) {
    do
        if (attachment->call.socket < 0)
            TRY(reconnect(attachment, client_socket, deadline, error));
    while (!TRY(await_output(attachment, client_socket, deadline, error)));

    const struct wire_output *output = &attachment->call.reply.output;
    if (output->gap == GAP_NONE && output->offset != attachment->offset)
        return error_set(error, ERROR_PROTOCOL,
                         "the guest sent output from offset %" PRIu64 " when asked for %" PRIu64,
                         output->offset, attachment->offset);

    if (TAKE(attachment->rewound, false))
        TRY(store_mark_session_in_step(attachment->subscription.control->store,
                                       &attachment->subscription.session, attachment->generation,
                                       error));

    attachment->offset = output->offset;
    for (size_t i = 0; i < output->chunks.count; i++)
        attachment->offset += output->chunks.items[i].data.length;

    /* The guest works on the next piece while this one is sent. A failure shows in the next read.
     */
    if (output->status.state == PROCESS_RUNNING)
        request_output(attachment, NULL);
    *ret_output = output;
    return 0;
}

void attachment_free(struct attachment *attachment) {
    if (!attachment)
        return;

    struct subscription *subscription = &attachment->subscription;
    struct control *control = subscription->control;
    subscription_end(subscription);
    call_close(&attachment->call);
    if (*subscription->session.text) {
        use_end(control, &subscription->sandbox, NULL);
        control_announce(control, &subscription->sandbox);
    }
    free(attachment);
}
