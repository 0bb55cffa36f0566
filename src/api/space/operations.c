/* Answers about an operation, which a client may ask to have held until it ends. */
#include "api/space/operations.h"

#include "api/space/render.h"
#include "api/space/routes.h"
#include "api/space/volumes.h"
#include "base/text.h"
#include "control/volumes.h"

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

int space_reply_accepted(struct api_call *call, const struct operation *operation,
                         struct error *error) {
    int64_t wait = 0;
    bool waits = grant_wait(call, &wait);

    /* The request has been accepted for good, so a wait that fails must not hide that. */
    struct operation latest = *operation;
    if (waits && control_await_operation(call->control, &latest, wait, NULL) >= 0)
        operation = &latest;

    bool with_operation = waits || operation_has_ended(operation);
    return api_reply(call, 202, space_render_accepted(operation, with_operation), error);
}

int space_get_operation(struct api_call *call, struct error *error) {
    struct operation_id id;
    TRY(operation_id_parse(api_call_parameter(call, 0), &id, error));
    int64_t wait = 0;
    grant_wait(call, &wait);

    struct operation operation;
    struct volume_operation of_volume;
    int result = control_get_operation(call->control, &id, wait, &operation, error);
    if (result == -ERROR_NOT_FOUND &&
        TRY(control_find_volume_operation(call->control, &id, &of_volume, error)))
        return api_reply(call, 200, space_render_volume_operation(&of_volume), error);
    TRY(result);
    return api_reply(call, 200, space_render_operation(&operation), error);
}
