/* Handlers for sandboxes and their operations. */
#include "api/call.h"
#include "api/page.h"
#include "api/space/parse.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "base/text.h"

/* Returns whether the client asked to wait, and tells it for how long that is granted. */
static bool grant_wait(struct api_call *call, int64_t *ret_wait) {
    unsigned seconds = 0;
    if (!header_preferred_wait(call->request, &seconds))
        return false;

    AUTO_FREE char *applied = text_format("wait=%u", seconds);
    http_add_header(call->exchange, "Preference-Applied", applied);
    *ret_wait = seconds * SECOND;
    return true;
}

static int reply_accepted(struct api_call *call, const struct operation *operation,
                          struct error *error) {
    int64_t wait = 0;
    bool waits = grant_wait(call, &wait);

    /* The request has been accepted for good, so a wait that fails must not hide that. */
    struct operation latest;
    if (waits && control_get_operation(call->control, &operation->id, wait, &latest, NULL) >= 0)
        operation = &latest;

    bool with_operation = waits || operation_has_ended(operation);
    return api_reply(call, 202, space_render_accepted(operation, with_operation), error);
}

int space_create_sandbox(struct api_call *call, struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO(sandbox_request_clear) struct sandbox_request request = {0};
    TRY(api_call_parse_body(call, &body, error));
    TRY(space_parse_sandbox_request(body, &request, error));

    struct operation operation;
    TRY(control_create_sandbox(call->control, &request, &call->idempotency, &operation, error));
    return reply_accepted(call, &operation, error);
}

int space_list_sandboxes(struct api_call *call, struct error *error) {
    AUTO(page_clear) struct page page = {0};
    TRY(page_begin(&page, &call->query, control_cursor_key(call->control), "sandboxes", error));

    struct sandbox_id after;
    if (page.after)
        TRY(sandbox_id_parse(page.after, &after, error));

    AUTO(sandbox_page_clear) struct sandbox_page found = {0};
    TRY(control_list_sandboxes(call->control, page.after ? &after : NULL, page.limit, &found,
                               error));

    for (size_t i = 0; i < found.count; i++)
        page_add(&page, space_render_sandbox(&found.items[i]), found.items[i].id.text);
    page_end(&page, found.more);
    return api_reply_encoded(call, 200, &page.body, error);
}

int space_get_sandbox(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));

    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(control_get_sandbox(call->control, &id, &sandbox, error));
    return api_reply(call, 200, space_render_sandbox(&sandbox), error);
}

int space_change_sandbox(struct api_call *call, struct error *error) {
    enum operation_kind kind = (enum operation_kind)call->match.route->argument;
    struct sandbox_id id;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));

    struct operation operation;
    TRY(control_act(call->control, &id, kind, &call->idempotency, &operation, error));
    return reply_accepted(call, &operation, error);
}

int space_get_operation(struct api_call *call, struct error *error) {
    struct operation_id id;
    TRY(operation_id_parse(api_call_parameter(call, 0), &id, error));
    int64_t wait = 0;
    grant_wait(call, &wait);

    struct operation operation;
    TRY(control_get_operation(call->control, &id, wait, &operation, error));
    return api_reply(call, 200, space_render_operation(&operation), error);
}
