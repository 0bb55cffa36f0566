#include "gateway/dial.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/text.h"
#include "gateway/configuration.h"
#include "gateway/records.h"
#include "gateway/resolver.h"

#define LOOKUP_TIME (10 * SECOND)
#define CONNECT_TIME (20 * SECOND)
#define CONNECT_TIME_IF_OTHERS_WAIT (3 * SECOND)
#define KEEPALIVE_SECONDS 60

/* The rules list the host's addresses as they were. This finds one that it has gained since, or
 * that only a local route gives it: the kernel can send to it from itself. Connecting a datagram
 * socket sends nothing. */
static int check_not_this_host(const struct address *address, uint16_t port, struct error *error) {
    struct sockaddr_storage name;
    socklen_t size = address_to_socket(address, 0, &name);
    AUTO_CLOSE int probe = socket(name.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno == EAFNOSUPPORT ? 0 : error_system(error, "cannot connect");

    /* Left to choose, IPv4 sends to a secondary address from the primary one. Where any address can
     * be bound, it is the connect that fails for one that is not the host's. */
    if (address_is_ipv4(address) && bind(probe, (struct sockaddr *)&name, size) < 0 &&
        errno != EADDRNOTAVAIL)
        return error_system(error, "cannot connect");

    struct address source;
    address_to_socket(address, port, &name);
    if (connect(probe, (struct sockaddr *)&name, size) == 0 &&
        getsockname(probe, (struct sockaddr *)&name, &size) == 0 &&
        address_from_socket((struct sockaddr *)&name, &source, NULL) &&
        address_equal(&source, address))
        return error_set(error, ERROR_FORBIDDEN, "%s is an address of the host",
                         address_format(address).text);
    return 0;
}

static int connect_to(struct flow *flow, const struct address *address, uint16_t port,
                      struct deadline deadline, struct error *error) {
    flow_drop_origin(flow);
    TRY(flow_connect(flow, address, port, error));
    int socket = flow->origin.socket;
    TRY(error_wrap(io_wait(socket, POLLOUT, deadline, error), error, "cannot connect"));

    int failure = 0;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    errno = failure;
    if (failure != 0)
        return error_system(error, "cannot connect");

    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    return 0;
}

static struct deadline share_of(struct deadline deadline, bool others_wait) {
    return others_wait ? deadline_earlier(deadline, deadline_in(CONNECT_TIME_IF_OTHERS_WAIT))
                       : deadline;
}

/* Only the status of the proxy's reply is passed on: the rest may quote its password. */
static int read_proxy_reply(struct stream *proxy, struct deadline deadline, struct error *error) {
    const char *end;
    while (!(end = strstr(buffer_text(&proxy->input), "\r\n\r\n")))
        TRY(stream_await(proxy, deadline, error));

    const char *head = buffer_text(&proxy->input);
    const char *status = text_after(head, "HTTP/1.1 ") ?: text_after(head, "HTTP/1.0 ");
    if (!status || strspn(status, "0123456789") != 3)
        return error_set(error, ERROR_UNAVAILABLE, "its reply is not HTTP");
    if (status[0] != '2')
        return error_set(error, ERROR_UNAVAILABLE, "it answered with status %.3s", status);

    buffer_consume(&proxy->input, (size_t)(end + 4 - head));
    return 0;
}

static int connect_by_proxy(struct flow *flow, const struct egress_proxy *proxy,
                            struct deadline deadline, struct error *error) {
    struct resolved found = {.count = 1};
    if (!address_parse(proxy->host, &found.addresses[0]))
        TRY(resolver_look_up(proxy->host, deadline, &found, error));

    int result = -1;
    for (size_t i = 0; i < found.count && result < 0; i++)
        result = connect_to(flow, &found.addresses[i], proxy->port,
                            share_of(deadline, i + 1 < found.count), error);
    TRY(result);

    const struct route *route = &flow->route;
    const struct address *address = route_address(route);
    AUTO_FREE char *target =
        text_format(address && !address_is_ipv4(address) ? "[%s]:%u" : "%s:%u",
                    address ? address_format(address).text : route->name.text, route->port);

    struct buffer *output = &flow->origin.output;
    buffer_append_format(output, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (*proxy->authorization)
        buffer_append_format(output, "Proxy-Authorization: %s\r\n", proxy->authorization);
    buffer_append_text(output, "\r\n");
    return read_proxy_reply(&flow->origin, deadline, error);
}

/* A name that the guest merely claims does not choose the way. */
static bool is_proxied(const struct egress_rules *rules, const struct route *route) {
    return egress_is_proxied(rules, route->to_name ? &route->name : NULL, route_address(route),
                             route->port);
}

static int follow(struct flow *flow, const struct egress_rules *rules, const struct route *route,
                  struct deadline deadline, struct error *error) {
    struct egress_verdict verdict;
    TRY(flow_set_route(flow, route, &verdict, error));
    const struct address *address = route_address(route);
    if (address)
        TRY(check_not_this_host(address, route->port, error));

    if (address && !is_proxied(rules, route))
        TRY(connect_to(flow, address, route->port, deadline, error));
    else
        TRY(error_wrap(connect_by_proxy(flow, &rules->settings.proxy, deadline, error), error,
                       "the upstream proxy"));

    AUTO_FREE char *detail = text_format("%s; connected to %s", verdict.reason,
                                         address ? address_format(address).text : "the proxy");
    records_add(AUDIT_EGRESS, AUDIT_ALLOWED, "connect", route_format(route).text, detail);
    return 0;
}

/* The first failure is reported, since a host without IPv6 fails dully at the last addresses. */
static int follow_name(struct flow *flow, const struct egress_rules *rules, struct route route,
                       struct error *error) {
    struct resolved found;
    TRY(resolver_look_up(route.name.text, deadline_in(LOOKUP_TIME), &found, error));

    struct deadline deadline = deadline_in(CONNECT_TIME);
    route.resolved = true;
    for (size_t i = 0; i < found.count && !deadline_passed(deadline); i++) {
        struct error later;
        route.address = found.addresses[i];
        if (follow(flow, rules, &route, share_of(deadline, i + 1 < found.count),
                   i == 0 ? error : &later) >= 0)
            return 0;
    }
    return -(int)error->code;
}

static bool leads_to_same(const struct route *a, const struct route *b) {
    return a->to_name == b->to_name && (!a->to_name || host_name_equal(&a->name, &b->name));
}

int dial(struct flow *flow, const struct route *route, struct error *error) {
    if (flow->origin.socket >= 0 && leads_to_same(&flow->route, route)) {
        struct route kept = *route;
        kept.address = flow->route.address;
        kept.resolved = flow->route.resolved;
        return flow_set_route(flow, &kept, NULL, error);
    }

    flow_drop_origin(flow);
    TRY(flow_set_route(flow, route, NULL, error));

    CURRENT_CONFIGURATION(configuration);
    const struct egress_rules *rules = &configuration->rules;
    if (route->to_name && !(rules->settings.proxy.resolves && is_proxied(rules, route)))
        return follow_name(flow, rules, *route, error);
    return follow(flow, rules, route, deadline_in(CONNECT_TIME), error);
}
