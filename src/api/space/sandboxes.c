/* Handlers for sandboxes. */
#include "api/page.h"
#include "api/space/operations.h"
#include "api/space/parse.h"
#include "api/space/render.h"
#include "api/space/routes.h"
#include "base/text.h"

int space_create_sandbox(struct api_call *call, struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO(sandbox_request_clear) struct sandbox_request request = {0};
    TRY(api_call_parse_body(call, &body, error));
    TRY(space_parse_sandbox_request(body, &request, error));
    TRY(header_egress_profiles(call->request, &request.profile_changes, error));

    struct operation operation;
    TRY(control_create_sandbox(call->control, &request, &call->idempotency, &operation, error));
    return space_reply_accepted(call, &operation, error);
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
    return space_reply_accepted(call, &operation, error);
}

int space_update_sandbox(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    AUTO(sandbox_change_clear) struct sandbox_change change = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(space_parse_sandbox_change(body, &change, error));

    struct operation operation;
    TRY(control_update_sandbox(call->control, &id, OPERATION_UPDATE, &change, &call->idempotency,
                               &operation, error));
    return space_reply_accepted(call, &operation, error);
}

int space_set_timeout(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    AUTO(json_decref) json_t *body = NULL;
    int64_t timeout = 0;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(space_parse_timeout(body, &timeout, error));

    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(control_set_timeout(call->control, &id, timeout, &call->idempotency, &sandbox, error));
    return api_reply(call, 200, space_render_timeout(&sandbox), error);
}
