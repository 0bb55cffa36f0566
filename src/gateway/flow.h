/* A flow: one TCP connection of the guest, with the connection that the gateway makes for it.
 *
 * Each has a thread, which alone changes it. One lock guards the list of flows, and each flow's
 * route and descriptors against flows_enforce(). A route is judged under that lock whenever it is
 * set or dialled, so a change of rules either finds it in the list or is found by it. */
#pragma once

#include "gateway/protocol.h"
#include "gateway/route.h"
#include "gateway/stream.h"

/* For each step before bytes flow: a hello, a handshake, a request's head. A guest may be emulated
 * or paused, and by being slow only uses up its own connections. */
#define FLOW_GUEST_TIME (5 * MINUTE)
#define FLOW_ORIGIN_TIME (30 * SECOND)

struct flow {
    struct stream guest;
    struct stream origin;
    struct address dialled; /* what the guest connected to */
    struct route route;     /* at first, to that address */
    bool has_host;          /* a hello or a request has said where it leads, for good */

    /* Unless its code is 0: why there is no origin. It is on record already. */
    struct error refusal;

    /* Private. */
    bool allowed; /* `route` was, when it was last judged */
    bool cut;
    bool denied;
    struct flow *next;
};

/* Takes over `socket`. ERROR_QUOTA if the sandbox has too many. */
int flow_new(int socket, struct flow **ret_flow, struct error *error);
void flow_free(struct flow *flow);
DEFINE_AUTO_POINTER(struct flow, flow_free)

/* Sets the route, and fails unless the current rules allow it. `ret_verdict` may be NULL. */
int flow_set_route(struct flow *flow, const struct route *route, struct egress_verdict *ret_verdict,
                   struct error *error);

/* Starts to connect `origin`, if the route is still allowed. */
int flow_connect(struct flow *flow, const struct address *address, uint16_t port,
                 struct error *error);
void flow_drop_origin(struct flow *flow);

/* Puts a refusal or a failure on record. */
void flow_report(struct flow *flow, const char *action, const struct error *cause);

/* The same for the connection as a whole: drops its origin, and keeps the cause in `refusal`. */
void flow_refuse(struct flow *flow, const struct error *cause);

/* Resets both sides of every flow that the current rules do not allow. */
void flows_enforce(void);

struct gateway_counters flows_count(void);
