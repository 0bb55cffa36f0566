#include "cli/remote_sandbox.h"

#include "base/text.h"
#include "cli/signals.h"

#define WAIT_SECONDS 20
#define POLL_INTERVAL 100

/* When the server lets a create expire. */
#define CREATE_PATIENCE (30 * MINUTE)

static bool is_unfinished(const json_t *operation) {
    const char *state = remote_text(operation, "state");
    return !operation || text_equal(state, "queued") || text_equal(state, "running");
}

static int check_outcome(const json_t *operation, struct error *error) {
    if (text_equal(remote_text(operation, "state"), "succeeded"))
        return 0;

    const char *message = remote_text(json_object_get(operation, "terminal_error"), "message");
    bool missing = text_equal(remote_text(operation, "terminal_error_code"), "not_found");
    return error_set(error, missing ? ERROR_NOT_FOUND : ERROR_PRECONDITION, "%s",
                     *message ? message : "the operation did not succeed");
}

static int await_operation(struct remote *remote, const json_t *accepted, struct error *error) {
    struct operation_id id;
    TRY(operation_id_parse(remote_text(accepted, "operation_id"), &id, error));
    AUTO_FREE char *path = text_format("/v1/operations/%s", id.text);
    const struct remote_call call = {.method = "GET", .path = path, .wait_seconds = WAIT_SECONDS};

    json_auto_t *operation = json_incref(json_object_get(accepted, "operation"));
    for (struct deadline deadline = deadline_in(CREATE_PATIENCE); is_unfinished(operation);) {
        if (deadline_passed(deadline))
            return error_set(error, ERROR_TIMED_OUT, "%s has not ended", id.text);

        /* A server is free not to hold its reply. */
        TRY(signals_sleep(remote->cancel_fd, POLL_INTERVAL, error));
        json_decref(TAKE_POINTER(operation));
        TRY(remote_call(remote, &call, &operation, error));
    }
    return check_outcome(operation, error);
}

static bool is_refusal(int result) {
    return result == -ERROR_INVALID || result == -ERROR_UNAUTHORIZED ||
           result == -ERROR_FORBIDDEN || result == -ERROR_NOT_FOUND;
}

static int send_create(struct remote *remote, struct remote_sandbox *sandbox, unsigned wait_seconds,
                       json_t **ret_accepted, struct error *error) {
    const struct remote_call call = {"POST", "/v1/sandboxes", sandbox->unanswered_request,
                                     &sandbox->key, wait_seconds};
    int result = remote_call(remote, &call, ret_accepted, error);
    if (result >= 0 || is_refusal(result))
        json_decref(TAKE_POINTER(sandbox->unanswered_request));
    TRY(result);

    return sandbox_id_parse(remote_text(*ret_accepted, "sandbox_id"), &sandbox->id, error);
}

int remote_sandbox_create(struct remote *remote, json_t *request, struct remote_sandbox *sandbox,
                          struct error *error) {
    sandbox->unanswered_request = json_incref(request);
    sandbox->key = request_id_generate();

    json_auto_t *accepted = NULL;
    TRY(send_create(remote, sandbox, WAIT_SECONDS, &accepted, error));
    return await_operation(remote, accepted, error);
}

static int recover_id(struct remote *remote, struct remote_sandbox *sandbox, struct error *error) {
    json_auto_t *accepted = NULL;
    int result = send_create(remote, sandbox, 0, &accepted, error);
    json_decref(TAKE_POINTER(sandbox->unanswered_request));

    return is_refusal(result) ? 0 : error_wrap(result, error, "a sandbox may be left behind");
}

static int send_delete(struct remote *remote, const struct sandbox_id *id, struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s", id->text);
    const struct request_id key = request_id_generate();
    const struct remote_call call = {"DELETE", path, NULL, &key, WAIT_SECONDS};
    json_auto_t *accepted = NULL;
    TRY(remote_call(remote, &call, &accepted, error));

    /* What was accepted is durable, so a slow delete is left to the server. */
    const json_t *operation = json_object_get(accepted, "operation");
    return is_unfinished(operation) ? 0 : check_outcome(operation, error);
}

int remote_sandbox_delete(struct remote *remote, struct remote_sandbox *sandbox,
                          struct error *error) {
    struct remote steadfast = *remote;
    steadfast.cancel_fd = -1;

    if (sandbox->unanswered_request)
        TRY(recover_id(&steadfast, sandbox, error));
    if (*sandbox->id.text == '\0')
        return 0;

    int result = send_delete(&steadfast, &sandbox->id, error);
    if (result == -ERROR_NOT_FOUND)
        return 0;
    return error_wrap(result, error, "the sandbox %s is left behind", sandbox->id.text);
}
