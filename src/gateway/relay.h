/* The relays, which carry a flow from its first byte to its end. On success the guest's stream may
 * still have output, for stream_finish(). */
#pragma once

#include "gateway/flow.h"
#include "gateway/request.h"

/* Bytes as they are, both ways. */
int relay_bytes(struct flow *flow, struct error *error);

/* Each passes on only requests that relay_admit() lets through, and answers the others itself. The
 * flow may have an origin, a refusal, or neither yet. */
int relay_http1(struct flow *flow, struct error *error);
int relay_http2(struct flow *flow, struct error *error);

/* Decides on one request, and puts a refusal or the use of a credential on record. Without TLS, the
 * first request names the host, which is then dialled. */
int relay_admit(struct flow *flow, const struct request *request, struct outgoing *outgoing,
                struct error *error);
