/* What E2B's clients send to a sandbox's own ports. Who may reach one is decided by its exposure,
 * as for SPACE's clients; the traffic token takes the place of a session's. */
#pragma once

#include "api/call.h"
#include "model/place.h"

/* For `maskRequestHost`: the Host that a guest is given, in which "${PORT}" stands for the port. */
int e2b_check_host_mask(const struct place *mask, struct error *error);

/* For a sandbox whose create was just accepted: makes its ports public, all but the interpreter's,
 * unless the request's options say otherwise. It may be called again. */
int e2b_publish_ports(const struct api_call *call, const struct sandbox_id *id,
                      const struct sandbox_request *request, struct error *error);

/* Passes the call to that port of its sandbox. */
int e2b_serve_port(struct api_call *call, uint16_t port, struct error *error);
