/* Handlers for commands and processes. */
#include "api/call.h"
#include "api/page.h"
#include "api/space/parse.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "api/space/space.h"
#include "base/text.h"
#include "control/sessions.h"

struct process_path {
    struct sandbox_id sandbox;
    const char *process_id;
};

static int parse_process_path(const struct api_call *call, struct process_path *ret_path,
                              struct error *error) {
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &ret_path->sandbox, error));
    ret_path->process_id = api_call_parameter(call, 1);
    return process_id_check(ret_path->process_id, error);
}

static int reply_ok(struct api_call *call, struct error *error) {
    return api_reply(call, 200, json_pack("{s:b}", "ok", true), error);
}

int space_create_command(struct api_call *call, struct error *error) {
    const struct space *space = call->context;
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    AUTO(command_clear) struct command command = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(space_parse_command(body, &command, error));

    struct session session;
    struct token token;
    TRY(control_create_command(call->control, &id, SESSION_PROCESS, &command, &call->idempotency,
                               &session, &token, error));
    return api_reply(call, 201, space_render_command(&session, &token, space->site->public_url),
                     error);
}

int space_list_processes(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));

    AUTO_FREE char *collection = text_format("sandboxes/%s/processes", id.text);
    AUTO(page_clear) struct page page = {0};
    TRY(page_begin(&page, &call->query, control_cursor_key(call->control), collection, error));

    AUTO(call_close) struct call answer = CALL_ON(-1);
    TRY(control_list_processes(call->control, &id, page.after ?: "", page.limit, &answer, error));

    const struct wire_processes *found = &answer.reply.processes;
    for (size_t i = 0; i < found->processes.count; i++) {
        const struct wire_process *process = &found->processes.items[i];
        page_add(&page, space_render_process(process), process->process_id);
    }
    page_end(&page, found->more);
    return api_reply_encoded(call, 200, &page.body, error);
}

int space_get_process(struct api_call *call, struct error *error) {
    struct process_path path;
    TRY(parse_process_path(call, &path, error));

    AUTO(call_close) struct call answer = CALL_ON(-1);
    TRY(control_get_process(call->control, &path.sandbox, path.process_id, &answer, error));
    return api_reply(call, 200, space_render_process(&answer.reply.process), error);
}

int space_signal_process(struct api_call *call, struct error *error) {
    struct process_path path;
    int64_t signal = 0;
    TRY(parse_process_path(call, &path, error));
    TRY(space_parse_signal(&call->body, &signal, error));

    TRY(control_signal_process(call->control, &path.sandbox, path.process_id, signal, error));
    return reply_ok(call, error);
}

int space_kill_process(struct api_call *call, struct error *error) {
    struct process_path path;
    TRY(parse_process_path(call, &path, error));

    TRY(control_kill_process(call->control, &path.sandbox, path.process_id, error));
    return reply_ok(call, error);
}
