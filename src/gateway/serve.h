/* Serves one flow: finds out what the guest is speaking and to whom, and picks its relay. */
#pragma once

#include "gateway/flow.h"
#include "gateway/sniff.h"

void serve_flow(struct flow *flow);

/* The rest is shared by the two files that do this. */

int serve_tls(struct flow *flow, struct error *error);

/* Waits until the guest's first bytes show what it speaks. If `may_be_other`, then an origin that
 * speaks first, or a guest that stops short, makes it SPEECH_OTHER. */
int serve_await_speech(struct flow *flow, bool may_be_other, struct deadline deadline,
                       struct error *error);

/* The route for traffic that names no host: to the name whose stand-in the guest dialled, or else
 * to the address. */
struct route serve_unnamed_route(const struct flow *flow);

/* Fails unless the route may carry bytes that are neither HTTP nor TLS with a name. On the web's
 * own ports, where a lenient server could find a name in them, name rules never allow that. */
int serve_judge_other(const struct route *route, struct error *error);
