#include <time.h>

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/bench/bench.h"
#include "cli/client/remote_operation.h"
#include "cli/client/remote_stream.h"
#include "cli/signals.h"

#define COMMAND_TIMEOUT "30m"

double bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool bench_record(struct bench *bench, struct series *series, int result, double sample,
                  const struct error *failure) {
    LOCK_SCOPE(&bench->lock);
    if (result >= 0)
        series_add(series, sample);
    else
        series_add_failure(series, failure);
    if (result == -ERROR_UNAVAILABLE)
        bench->unreachable = true;
    return result >= 0;
}

bool bench_goes_on(const struct bench *bench) {
    return !bench->unreachable && bench->left_behind == 0 &&
           signals_sleep(bench->remote.cancel_fd, 0, NULL) >= 0;
}

int bench_create(const struct bench *bench, struct remote *remote, struct remote_sandbox *sandbox,
                 struct error *error) {
    /* Older versions of jansson mark an object as they read it, so threads do not share one. */
    json_auto_t *body = json_loads(bench->create, 0, NULL);
    sandbox->profile_changes = bench->settings->profile_changes;
    return error_wrap(remote_sandbox_create(remote, body, sandbox, error), error,
                      "creating a sandbox");
}

int bench_create_warm(struct bench *bench, struct remote_sandbox *sandbox, struct error *error) {
    struct bench_exit ended;
    TRY(bench_create(bench, &bench->remote, sandbox, error));
    return bench_run(&bench->remote, &sandbox->id, bench->command, &ended, error);
}

void bench_delete(struct bench *bench, const struct remote *remote,
                  struct remote_sandbox *sandbox) {
    /* A server that has gone is waited for once, and not for each sandbox. */
    struct remote patient = *remote;
    patient.given_up = bench->left_behind > 0;

    struct error failure;
    if (remote_sandbox_delete(&patient, sandbox, &failure) < 0 && bench->left_behind++ == 0)
        log_warning("%s", failure.message);
}

int bench_operate(struct remote *remote, const struct sandbox_id *sandbox, const char *action,
                  json_t **ret_result, struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s:%s", sandbox->text, action);
    const struct request_id key = request_id_generate();
    const struct remote_call call = {"POST", path, NULL, &key, OPERATION_WAIT_SECONDS, NULL};
    json_auto_t *accepted = NULL;
    TRY(remote_call(remote, &call, &accepted, error));
    return remote_operation_await(remote, accepted, deadline_in(OPERATION_PATIENCE), ret_result,
                                  error);
}

static size_t decoded_length(const json_t *base64) {
    const char *text = json_string_value(base64) ?: "";
    size_t length = json_string_length(base64);
    while (length > 0 && text[length - 1] == '=')
        length--;
    return length * 3 / 4;
}

static int take_frame(void *context, const char *type, const json_t *frame, struct error *error) {
    struct bench_exit *ended = context;
    if (text_equal(type, "stdout"))
        ended->output += decoded_length(json_object_get(frame, "data_base64"));
    if (!text_equal(type, "process_exited"))
        return 0;

    ended->at = bench_now();
    json_int_t code = json_integer_value(json_object_get(frame, "exit_code"));
    if (code != 0 || !text_equal(remote_text(frame, "status"), "exited"))
        return error_set(error, ERROR_INTERNAL, "it ended with status %lld", code);
    return 0;
}

static int run(struct remote *remote, const struct sandbox_id *sandbox, const json_t *command,
               struct bench_exit *ret_exit, struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/commands", sandbox->text);
    json_auto_t *session = NULL;
    TRY(remote_send(remote, "POST", path, command, &session, error));

    struct session_id id;
    TRY(session_id_parse(remote_text(session, "session_id"), &id, error));
    const char *token = remote_text(json_object_get(session, "attach"), "token");
    if (!token_has_shape(token, TOKEN_ATTACH))
        return error_set(error, ERROR_PROTOCOL, "the server's reply has no attach token");

    AUTO_FREE char *url =
        text_format("%s/v1/sessions/%s/events", remote->endpoints.data_plane, id.text);
    struct remote_stream stream = {.deliver = take_frame, .context = ret_exit};
    TRY(remote_stream_read(remote, &stream, url, token, error));
    return ret_exit->at > 0 ? 0 : error_set(error, ERROR_DISCONNECTED, "its stream ended early");
}

int bench_run(struct remote *remote, const struct sandbox_id *sandbox, const char *const *words,
              struct bench_exit *ret_exit, struct error *error) {
    json_t *list = json_array();
    for (const char *const *word = words; *word; word++)
        json_array_append_new(list, json_string(*word));
    json_auto_t *command = json_pack("{s:o, s:s}", "command", list, "timeout", COMMAND_TIMEOUT);

    *ret_exit = (struct bench_exit){0};
    return error_wrap(run(remote, sandbox, command, ret_exit, error), error, "running %s",
                      words[0]);
}
