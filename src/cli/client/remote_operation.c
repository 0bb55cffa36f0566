#include "cli/client/remote_operation.h"

#include "base/text.h"
#include "cli/signals.h"
#include "cli/text/activity.h"

#define POLL_INTERVAL 100

bool remote_operation_has_ended(const json_t *operation) {
    const char *state = remote_text(operation, "state");
    return operation && !text_equal(state, "queued") && !text_equal(state, "running");
}

int remote_operation_check(const json_t *operation, struct error *error) {
    if (text_equal(remote_text(operation, "state"), "succeeded"))
        return 0;

    const json_t *failure = json_object_get(operation, "terminal_error");
    const char *message = remote_text(failure, "message");
    enum error_code code = remote_error_code(remote_text(operation, "terminal_error_code"));
    return error_set_detail(error, code ?: ERROR_INTERNAL, "wake", remote_text(failure, "wake"),
                            "%s", *message ? message : "the operation did not succeed");
}

int remote_operation_begin(struct remote *remote, const struct sandbox_id *sandbox,
                           const struct remote_change *change, json_t **ret_accepted,
                           struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s%s", sandbox->text, change->route);
    return remote_send(remote, change->method, path, change->body, ret_accepted, error);
}

int remote_operation_await(struct remote *remote, const json_t *accepted, struct deadline deadline,
                           json_t **ret_result, struct error *error) {
    struct operation_id id;
    TRY(operation_id_parse(remote_text(accepted, "operation_id"), &id, error));
    AUTO_FREE char *path = text_format("/v1/operations/%s", id.text);

    ACTIVITY("waiting for %s", id.text);
    json_auto_t *operation = json_incref(json_object_get(accepted, "operation"));
    for (unsigned tries = 0; !remote_operation_has_ended(operation); tries++) {
        if (tries > 0 && deadline_passed(deadline))
            return error_set(error, ERROR_TIMED_OUT, "%s has not ended, and carries on", id.text);

        /* A server is free not to hold its reply. */
        if (tries > 0)
            TRY(signals_sleep(remote->cancel_fd, POLL_INTERVAL, error));

        unsigned wait = (unsigned)MIN(deadline_left(deadline) / SECOND, OPERATION_WAIT_SECONDS);
        const struct remote_call call = {.method = "GET", .path = path, .wait_seconds = wait};
        json_decref(TAKE_POINTER(operation));
        TRY(remote_call(remote, &call, &operation, error));
    }

    TRY(remote_operation_check(operation, error));
    if (ret_result)
        *ret_result = json_incref(json_object_get(operation, "result"));
    return 0;
}

int remote_operation_perform(struct remote *remote, const struct sandbox_id *sandbox,
                             const struct remote_change *change, json_t **ret_result,
                             struct error *error) {
    json_auto_t *accepted = NULL;
    TRY(remote_operation_begin(remote, sandbox, change, &accepted, error));
    return remote_operation_await(remote, accepted, deadline_in(OPERATION_PATIENCE), ret_result,
                                  error);
}
