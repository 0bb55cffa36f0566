/* Handlers for the documents that describe the API. */
#include "api/call.h"
#include "api/space/routes.h"
#include "api/space/space.h"

int space_get_document(struct api_call *call, struct error *error) {
    const struct space *space = call->context;
    return api_reply_encoded(call, 200, &space->documents.whole, error);
}

int space_get_m1_document(struct api_call *call, struct error *error) {
    const struct space *space = call->context;
    return api_reply_encoded(call, 200, &space->documents.m1, error);
}

/* No route is hidden, so there is nothing more to show than without a token. */
int space_get_full_document(struct api_call *call, struct error *error) {
    TRY(api_call_authenticate(call, error));
    return space_get_document(call, error);
}

int space_get_guide(struct api_call *call, struct error *error __attribute__((unused))) {
    const struct space *space = call->context;
    const struct buffer *guide = &space->documents.guide;
    http_respond(call->exchange, 200, "text/plain; charset=utf-8", guide->data, guide->length);
    return 0;
}
