/* Handlers for the OpenAPI documents. */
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
