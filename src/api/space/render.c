/* Each json_pack() is laid out by hand, a member to a line, in the order of its format: "s?" and
 * "o?" turn NULL into null, and "s*" and "o*" leave the member out. */
#include "api/space/render.h"

#include <signal.h>

#include "api/space/errors.h"
#include "base/text.h"

#define EXIT_CODE_TIMED_OUT 124
#define EXIT_CODE_SIGNAL_BASE 128

static const char *text_unless_empty(const char *text) {
    return *text ? text : NULL;
}

static json_t *integer_unless_zero(int64_t value) {
    return value != 0 ? json_integer(value) : json_null();
}

static json_t *render_time(int64_t wall) {
    struct timestamp_text timestamp = timestamp_format(wall);
    return wall != 0 ? json_string(timestamp.text) : json_null();
}

static json_t *render_condition(const char *type, const char *status, const char *reason,
                                const char *message) {
    return json_pack("{s:s, s:s, s:s, s:s}", "condition_type", type, "status", status, "reason",
                     reason, "message", message);
}

static json_t *render_conditions(const struct sandbox *sandbox) {
    const char *state = sandbox_state_name(sandbox->state);
    AUTO_FREE char *message = text_format("the sandbox is %s", state);
    json_t *ready = render_condition("ready", sandbox->state == SANDBOX_RUNNING ? "true" : "false",
                                     state, message);

    json_t *network =
        *sandbox->runtime
            ? render_condition("network_ready", "true", "placed", "the sandbox is on a host")
            : render_condition("network_ready", "unknown", "unplaced", "the sandbox is on no host");
    return json_pack("[o, o]", ready, network);
}

static json_t *render_resources(const struct resources *resources) {
    /* clang-format off */
    return json_pack("{s:o, s:o, s:o}",
        "vcpu",       integer_unless_zero(resources->vcpu),
        "memory_mib", integer_unless_zero(resources->memory_mib),
        "disk_mib",   integer_unless_zero(resources->disk_mib));
    /* clang-format on */
}

json_t *space_render_sandbox(const struct sandbox *sandbox) {
    const struct sandbox_request *request = &sandbox->request;
    const char *hash = sandbox->release.digest.text;
    AUTO_FREE char *digest = *hash ? text_format("sha256:%s", hash) : NULL;

    /* clang-format off */
    return json_pack("{s:s, s:s?, s:s, s:s?, s:s, s:s?, s:s?, s:s?, s:o, s:o, s:o, s:s?, s:s?,"
                     " s:n, s:n, s:n, s:n, s:o, s:o}",
        "id",              sandbox->id.text,
        "name",            request->name,
        "template",        request->template,
        "template_digest", digest,
        "state",           sandbox_state_name(sandbox->state),
        "failure_code",    sandbox->state == SANDBOX_FAILED ? "runtime_failure" : NULL,
        "failure_reason",  text_unless_empty(sandbox->failure_reason),
        "failure_message", text_unless_empty(sandbox->failure_message),
        "conditions",      render_conditions(sandbox),
        "resources",       render_resources(&request->resources),
        "metadata",        json_loads(request->metadata ?: "{}", 0, NULL),
        "runtime",         text_unless_empty(sandbox->runtime),
        "accelerator",     text_unless_empty(sandbox->accelerator),
        "parent_id",
        "expires_at",
        "idle_timeout",
        "idle_action",
        "created_at",      render_time(sandbox->created_at),
        "updated_at",      render_time(sandbox->updated_at));
    /* clang-format on */
}

static json_t *render_result(const struct operation *operation) {
    bool is_create = operation->kind == OPERATION_CREATE;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s?, s:{s:b}}",
        "type",                "sandbox",
        "sandbox_id",          operation->sandbox.text,
        "state",               sandbox_state_name(operation->outcome),
        "action",              is_create ? NULL : operation_kind_verb(operation->kind),
        "controller_response", "already_completed", operation->already_completed);
    /* clang-format on */
}

static json_t *render_terminal_error(const struct operation *operation, const char *kind) {
    const struct error *failure = &operation->failure;
    json_t *object = json_pack("{s:s, s:s, s:s}", "operation_id", operation->id.text, "kind", kind,
                               "message", failure->message);

    for (size_t i = 0; i < failure->detail_count; i++)
        if (!json_object_get(object, failure->details[i].key))
            json_object_set_new(object, failure->details[i].key,
                                json_string(failure->details[i].value));
    return object;
}

static const char *terminal_error_code(const struct operation *operation) {
    if (operation->state == OPERATION_FAILED)
        return space_error_form(PLANE_MANAGEMENT, &operation->failure).code;
    return operation->state == OPERATION_EXPIRED ? "operation_failed" : NULL;
}

json_t *space_render_operation(const struct operation *operation) {
    AUTO_FREE char *kind = text_format("%s_sandbox", operation_kind_verb(operation->kind));
    const char *code = terminal_error_code(operation);
    bool succeeded = operation->state == OPERATION_SUCCEEDED;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:n, s:s?, s:o?, s:o?, s:o, s:o, s:o, s:o}",
        "id",                  operation->id.text,
        "kind",                kind,
        "state",               operation_state_name(operation->state),
        "target_type",         "sandbox",
        "target_id",           operation->sandbox.text,
        "progress_message",
        "terminal_error_code", code,
        "terminal_error",      code ? render_terminal_error(operation, kind) : NULL,
        "result",              succeeded ? render_result(operation) : NULL,
        "created_at",          render_time(operation->created_at),
        "started_at",          render_time(operation->started_at),
        "completed_at",        render_time(operation->completed_at),
        "updated_at",          render_time(operation->updated_at));
    /* clang-format on */
}

json_t *space_render_accepted(const struct operation *operation, bool with_operation) {
    /* clang-format off */
    return json_pack("{s:s, s:s, s:o*}",
        "operation_id", operation->id.text,
        "sandbox_id",   operation->sandbox.text,
        "operation",    with_operation ? space_render_operation(operation) : NULL);
    /* clang-format on */
}

json_t *space_render_command(const struct session *session, const struct token *token,
                             const char *url_prefix) {
    const char *id = session->id.text;

    /* clang-format off */
    json_t *attach = json_pack("{s:o, s:o, s:s, s:[s], s:o}",
        "url",             json_sprintf("%s/v1/sessions/%s/attach", url_prefix, id),
        "events_url",      json_sprintf("%s/v1/sessions/%s/events", url_prefix, id),
        "token",           token->text,
        "token_transport", "authorization_header",
        "expires_at",      render_time(session->token_expires_at));

    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o}",
        "session_id", id,
        "process_id", id,
        "sandbox_id", session->sandbox.text,
        "state",      "pending",
        "attach",     attach,
        "created_at", render_time(session->created_at),
        "updated_at", render_time(session->created_at),
        "expires_at", render_time(session->expires_at));
    /* clang-format on */
}

struct process_ending space_process_ending(const struct wire_status *status) {
    int signal = (int)status->signal;

    switch (status->state) {
    case PROCESS_EXITED:
        return (struct process_ending){"exited", (int)status->exit_code, 0, NULL};
    case PROCESS_SIGNALED:
        return (struct process_ending){"signaled", EXIT_CODE_SIGNAL_BASE + signal, signal, NULL};
    case PROCESS_TIMED_OUT:
        return (struct process_ending){"timed_out", EXIT_CODE_TIMED_OUT, signal, NULL};
    case PROCESS_OUT_OF_MEMORY:
        return (struct process_ending){"signaled", EXIT_CODE_SIGNAL_BASE + SIGKILL, SIGKILL,
                                       "out_of_memory"};
    default:
        return (struct process_ending){"unknown", 1, 0, NULL};
    }
}

static json_t *render_process_end(const struct wire_status *status) {
    struct process_ending ending = space_process_ending(status);

    /* clang-format off */
    return json_pack("{s:s, s:i, s:s, s:o, s:s*, s:o}",
        "state",       "exited",
        "exit_code",   ending.exit_code,
        "exit_status", ending.status,
        "signal",      integer_unless_zero(ending.signal),
        "reason",      ending.reason,
        "ended_at",    render_time((int64_t)status->ended_at));
    /* clang-format on */
}

json_t *space_render_process(const struct wire_process *process) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < process->arguments.count; i++)
        json_array_append_new(arguments, json_string(process->arguments.items[i]));

    /* clang-format off */
    json_t *object = json_pack("{s:s, s:I, s:o, s:s, s:s, s:n}",
        "process_id", process->process_id,
        "pid",        (json_int_t)process->pid,
        "command",    arguments,
        "cwd",        process->directory,
        "user",       process->user,
        "tag");
    /* clang-format on */

    if (process->status.state != PROCESS_RUNNING)
        json_object_update_new(object, render_process_end(&process->status));
    return object;
}
