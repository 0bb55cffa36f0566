#include "api/space/errors.h"

#include "base/text.h"

/* clang-format off */
static const struct error_form forms[ERROR_CODE_COUNT][2] = {
    /*                       management                         data plane */
    [ERROR_NONE]         = {{500, "internal",             1}, {500, "internal",            1}},
    [ERROR_INTERNAL]     = {{500, "internal",             1}, {500, "internal",            1}},
    [ERROR_INVALID]      = {{400, "invalid_request",      0}, {400, "invalid_request",     0}},
    [ERROR_WRONG_SHAPE]  = {{422, "invalid_request",      0}, {400, "invalid_request",     0}},
    [ERROR_TOO_LARGE]    = {{413, "invalid_request",      0}, {400, "invalid_request",     0}},
    [ERROR_UNAUTHORIZED] = {{401, "unauthorized",         0}, {401, "unauthorized",        0}},
    [ERROR_FORBIDDEN]    = {{403, "forbidden",            0}, {403, "forbidden",           0}},
    [ERROR_NOT_FOUND]    = {{404, "not_found",            0}, {404, "not_found",           0}},
    [ERROR_CONFLICT]     = {{409, "conflict",             0}, {409, "conflict",            0}},
    [ERROR_KEY_REUSED]   = {{409, "idempotency_conflict", 0}, {409, "conflict",            0}},
    [ERROR_PRECONDITION] = {{412, "failed_precondition",  0}, {409, "conflict",            0}},
    [ERROR_QUOTA]        = {{429, "quota_exceeded",       0}, {429, "rate_limited",        0}},
    [ERROR_BUSY]         = {{429, "rate_limited",         1}, {429, "rate_limited",        1}},
    [ERROR_CAPACITY]     = {{503, "capacity_unavailable", 5}, {503, "service_unavailable", 5}},
    [ERROR_UNAVAILABLE]  = {{503, "service_unavailable",  2}, {503, "service_unavailable", 2}},
    [ERROR_TIMED_OUT]    = {{503, "service_unavailable",  2}, {503, "stream_unavailable",  2}},
    [ERROR_DISCONNECTED] = {{503, "service_unavailable",  2}, {503, "stream_unavailable",  2}},
    [ERROR_INTERRUPTED]  = {{503, "service_unavailable",  1}, {503, "stream_unavailable",  1}},
    [ERROR_PROTOCOL]     = {{500, "internal",             0}, {502, "upstream_error",      0}},
    [ERROR_UNSUPPORTED]  = {{412, "failed_precondition",  0}, {502, "upstream_error",      0}},
};

/* On the data plane, these values of the `reason` detail come before the code. */
static const struct {
    const char *reason;
    struct error_form form;
} reasons[] = {
    {"already_attached", {409, "conflict",  1}},
    {"not_ready",        {503, "not_ready", 2}},
    {"port_closed",      {502, "upstream_error", 1}},
};
/* clang-format on */

struct error_form space_error_form(enum plane plane, const struct error *failure) {
    const char *reason = error_find_detail(failure, "reason") ?: "";
    for (size_t i = 0; plane == PLANE_DATA && i < ARRAY_SIZE(reasons); i++)
        if (text_equal(reasons[i].reason, reason))
            return reasons[i].form;

    return forms[failure->code < ERROR_CODE_COUNT ? failure->code : ERROR_INTERNAL][plane];
}

static json_t *render_details(const struct error *failure) {
    json_t *details = json_array();
    for (size_t i = 0; i < failure->detail_count; i++)
        json_array_append_new(details, json_pack("{s:s, s:s}", "key", failure->details[i].key,
                                                 "value", failure->details[i].value));
    return details;
}

json_t *space_render_error(struct error_form form, const struct error *failure) {
    /* clang-format off */
    return json_pack("{s:s, s:s, s:b, s:o*}",
        "code",      form.code,
        "message",   failure->message,
        "retryable", form.retry_after > 0,
        "details",   failure->detail_count > 0 ? render_details(failure) : NULL);
    /* clang-format on */
}

/* What a guest's port does wrong, or a client that leaves before its answer, is no failure of the
 * server's, and strangers can cause both. */
static bool is_worth_logging(enum plane plane, const struct error *failure) {
    const char *reason = error_find_detail(failure, "reason") ?: "";
    return !text_equal(reason, "port_closed") && !text_equal(reason, "bad_response") &&
           !(plane == PLANE_DATA && failure->code == ERROR_DISCONNECTED);
}

void space_reply_error(struct api_call *call, enum plane plane, const struct error *failure) {
    struct error_form form = space_error_form(plane, failure);
    if (call->refusal_status != 0)
        form = (struct error_form){call->refusal_status, "invalid_request", 0};

    if (form.status >= 500 && is_worth_logging(plane, failure))
        api_call_log(call, failure);
    if (form.status == 401)
        http_add_header(call->exchange, "WWW-Authenticate", "Bearer");
    if (form.retry_after > 0) {
        AUTO_FREE char *seconds = text_format("%d", form.retry_after);
        http_add_header(call->exchange, "Retry-After",
                        error_find_detail(failure, "retry_after") ?: seconds);
    }
    if (call->has_plain_errors) {
        api_reply(call, form.status, json_pack("{s:s}", "error", failure->message), NULL);
        return;
    }

    json_t *body = space_render_error(form, failure);
    if (plane == PLANE_DATA) {
        body = json_pack("{s:o}", "error", body);
    } else {
        json_object_set_new(body, "details", render_details(failure));
        json_object_set_new(body, "request_id", json_string(call->request_id));
    }
    api_reply(call, form.status, body, NULL);
}
