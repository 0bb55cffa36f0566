#include "cli/client/remote_sandbox.h"

#include "base/text.h"
#include "cli/client/remote_operation.h"
#include "cli/text/activity.h"

static bool is_refusal(int result) {
    return result == -ERROR_INVALID || result == -ERROR_UNAUTHORIZED ||
           result == -ERROR_FORBIDDEN || result == -ERROR_NOT_FOUND || result == -ERROR_CONFLICT ||
           result == -ERROR_PRECONDITION || result == -ERROR_QUOTA;
}

static int send_create(struct remote *remote, struct remote_sandbox *sandbox, unsigned wait_seconds,
                       json_t **ret_accepted, struct error *error) {
    const struct remote_call call = {"POST",        "/v1/sandboxes", sandbox->unanswered_request,
                                     &sandbox->key, wait_seconds,    sandbox->profile_changes};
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

    ACTIVITY("making a sandbox; a template's first use at a size boots it");
    json_auto_t *accepted = NULL;
    TRY(send_create(remote, sandbox, OPERATION_WAIT_SECONDS, &accepted, error));
    return remote_operation_await(remote, accepted, deadline_in(OPERATION_PATIENCE), NULL, error);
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
    const struct remote_call call = {"DELETE", path, NULL, &key, OPERATION_WAIT_SECONDS, NULL};
    json_auto_t *accepted = NULL;
    TRY(remote_call(remote, &call, &accepted, error));

    /* What was accepted is durable, so a slow delete is left to the server. */
    const json_t *operation = json_object_get(accepted, "operation");
    return remote_operation_has_ended(operation) ? remote_operation_check(operation, error) : 0;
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
