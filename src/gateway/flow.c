#include "gateway/flow.h"

#include <netinet/in.h>

#include <linux/netfilter_ipv4.h>

#include "base/memory.h"
#include "base/thread.h"
#include "gateway/configuration.h"
#include "gateway/records.h"
#include "gateway/refusal.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct flow *flows;
static struct gateway_counters counters; /* but for the bytes of streams that are open */

static int find_destination(struct flow *flow, struct error *error) {
    struct sockaddr_in original;
    socklen_t size = sizeof original;
    if (getsockopt(flow->guest.socket, SOL_IP, SO_ORIGINAL_DST, &original, &size) < 0)
        return error_system(error, "cannot tell where a connection was meant to go");

    address_from_socket((struct sockaddr *)&original, &flow->dialled, &flow->route.port);
    flow->route.address = flow->dialled;
    return 0;
}

/* Returns how many there are now. */
static uint64_t enlist(struct flow *flow) {
    LOCK_SCOPE(&lock);
    flow->next = TAKE(flows, flow);
    counters.total_connections++;
    return ++counters.active_connections;
}

int flow_new(int socket, struct flow **ret_flow, struct error *error) {
    AUTO(flow_free) struct flow *flow = NEW(struct flow);
    stream_init(&flow->guest, socket);
    stream_init(&flow->origin, -1);
    uint64_t count = enlist(flow);
    TRY(find_destination(flow, error));

    CURRENT_CONFIGURATION(configuration);
    unsigned most = configuration->rules.settings.connections_max;
    if (count > most) {
        error_fill(error, ERROR_QUOTA, 0, "the sandbox has %u connections open, its limit", most);
        flow_report(flow, "connect", error);
        return -ERROR_QUOTA;
    }
    *ret_flow = TAKE_POINTER(flow);
    return 0;
}

static void delist(struct flow *flow) {
    LOCK_SCOPE(&lock);
    struct flow **link = &flows;
    while (*link != flow)
        link = &(*link)->next;
    *link = flow->next;

    counters.bytes_forwarded += flow->guest.sent + flow->origin.sent;
    counters.active_connections--;
}

void flow_free(struct flow *flow) {
    delist(flow);
    stream_clear(&flow->guest);
    stream_clear(&flow->origin);
    free(flow);
}

static int judge(struct flow *flow, struct egress_verdict *ret_verdict, struct error *error) {
    CURRENT_CONFIGURATION(configuration);
    int result = route_judge(&configuration->rules, &flow->route, ret_verdict, error);
    if (result >= 0 && flow->cut)
        result = error_set(error, ERROR_FORBIDDEN, "the policy changed");
    flow->allowed = result >= 0;
    return result;
}

int flow_set_route(struct flow *flow, const struct route *route, struct egress_verdict *ret_verdict,
                   struct error *error) {
    LOCK_SCOPE(&lock);
    flow->route = *route;
    int result = judge(flow, ret_verdict, error);
    if (result < 0)
        socket_abort(flow->origin.socket);
    return result;
}

int flow_connect(struct flow *flow, const struct address *address, uint16_t port,
                 struct error *error) {
    struct sockaddr_storage target;
    socklen_t size = address_to_socket(address, port, &target);

    LOCK_SCOPE(&lock);
    TRY(judge(flow, NULL, error));
    AUTO_CLOSE int fd = socket(target.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, (struct sockaddr *)&target, size) < 0 && errno != EINPROGRESS))
        return error_system(error, "cannot connect");

    stream_init(&flow->origin, TAKE_FD(fd));
    return 0;
}

void flow_drop_origin(struct flow *flow) {
    LOCK_SCOPE(&lock);
    counters.bytes_forwarded += flow->origin.sent;
    stream_clear(&flow->origin);
}

static void report(struct flow *flow, const char *action, const struct error *cause) {
    bool denied = refusal_is_denial(cause);
    if (denied && !TAKE(flow->denied, true))
        counters.denied_connections++;
    records_add(AUDIT_EGRESS, denied ? AUDIT_DENIED : AUDIT_FAILED, action,
                route_format(&flow->route).text, cause->message);
}

void flow_report(struct flow *flow, const char *action, const struct error *cause) {
    LOCK_SCOPE(&lock);
    if (!flow->cut)
        report(flow, action, cause);
}

void flow_refuse(struct flow *flow, const struct error *cause) {
    flow->refusal = *cause;
    flow_report(flow, "connect", cause);
    flow_drop_origin(flow);
}

void flows_enforce(void) {
    LOCK_SCOPE(&lock);
    for (struct flow *flow = flows; flow; flow = flow->next) {
        struct error cause;
        if (!flow->allowed || judge(flow, NULL, &cause) >= 0)
            continue;

        flow->cut = true;
        socket_abort(flow->origin.socket);
        socket_abort(flow->guest.socket);
        report(flow, "cut", &cause);
    }
}

struct gateway_counters flows_count(void) {
    LOCK_SCOPE(&lock);
    struct gateway_counters result = counters;
    for (const struct flow *flow = flows; flow; flow = flow->next)
        result.bytes_forwarded += flow->guest.sent + flow->origin.sent;
    return result;
}
