/* Handlers for snapshots, and for what is done with them: fork and rollback. */
#include "api/page.h"
#include "api/space/operations.h"
#include "api/space/parse.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "base/text.h"

int space_create_snapshot(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *label = NULL;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_optional_body(call, &body, error));
    TRY(body_get_text(body, "label", &label, error));

    struct operation operation;
    TRY(control_snapshot(call->control, &id, label, &call->idempotency, &operation, error));
    return space_reply_accepted(call, &operation, error);
}

int space_fork_sandbox(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    int64_t count = 1;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_optional_body(call, &body, error));
    TRY(body_get_integer(body, "count", &count, error));

    struct operation operation;
    TRY(control_fork(call->control, &id, count, &call->idempotency, &operation, error));
    return space_reply_accepted(call, &operation, error);
}

int space_roll_back(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *name = NULL;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(space_parse_rollback(body, &name, error));

    struct operation operation;
    TRY(control_rollback(call->control, &id, name, &call->idempotency, &operation, error));
    return space_reply_accepted(call, &operation, error);
}

int space_enable_snapshots(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    struct sandbox_change change = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_optional_body(call, &body, error));
    TRY(space_parse_schedule(body, &change.schedule, error));

    struct operation operation;
    TRY(control_update_sandbox(call->control, &id, OPERATION_ENABLE_SNAPSHOTS, &change,
                               &call->idempotency, &operation, error));
    return space_reply_accepted(call, &operation, error);
}

/* `sandbox` may be NULL. */
static int reply_page(struct api_call *call, const struct sandbox_id *sandbox,
                      struct error *error) {
    AUTO_FREE char *collection = text_format("snapshots/%s", sandbox ? sandbox->text : "");
    AUTO(page_clear) struct page page = {0};
    TRY(page_begin(&page, &call->query, control_cursor_key(call->control), collection, error));

    struct snapshot_id after;
    if (page.after)
        TRY(snapshot_id_parse(page.after, &after, error));

    AUTO(snapshot_page_clear) struct snapshot_page found = {0};
    TRY(control_list_snapshots(call->control, sandbox, page.after ? &after : NULL, page.limit,
                               &found, error));

    for (size_t i = 0; i < found.count; i++)
        page_add(&page, space_render_snapshot(&found.items[i]), found.items[i].id.text);
    page_end(&page, found.more);
    return api_reply_encoded(call, 200, &page.body, error);
}

int space_list_snapshots(struct api_call *call, struct error *error) {
    return reply_page(call, NULL, error);
}

int space_list_own_snapshots(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    return reply_page(call, &id, error);
}

int space_get_snapshot(struct api_call *call, struct error *error) {
    struct snapshot_id id;
    TRY(snapshot_id_parse(api_call_parameter(call, 0), &id, error));

    struct snapshot snapshot;
    TRY(control_get_snapshot(call->control, &id, &snapshot, error));
    return api_reply(call, 200, space_render_snapshot(&snapshot), error);
}

int space_get_own_snapshot(struct api_call *call, struct error *error) {
    struct sandbox_id owner;
    struct snapshot_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &owner, error));
    TRY(snapshot_id_parse(api_call_parameter(call, 1), &id, error));

    /* A snapshot outlives its sandbox, but the sandbox's routes do not. */
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    struct snapshot snapshot;
    TRY(control_get_sandbox(call->control, &owner, &sandbox, error));
    TRY(control_get_snapshot(call->control, &id, &snapshot, error));

    if (!text_equal(snapshot.sandbox.text, owner.text))
        return error_set(error, ERROR_NOT_FOUND, "sandbox %s has no snapshot %s", owner.text,
                         id.text);
    return api_reply(call, 200, space_render_snapshot(&snapshot), error);
}

int space_delete_snapshot(struct api_call *call, struct error *error) {
    struct snapshot_id id;
    TRY(snapshot_id_parse(api_call_parameter(call, 0), &id, error));

    struct snapshot snapshot;
    TRY(control_delete_snapshot(call->control, &id, &snapshot, error));
    return api_reply(call, 200, space_render_snapshot(&snapshot), error);
}
