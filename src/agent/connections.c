#include "agent/connections.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "agent/network.h"
#include "base/log.h"
#include "wire/guest_network.h"

#define UNFINISHED_STATES                                                                 \
    (1 << TCP_ESTABLISHED | 1 << TCP_SYN_SENT | 1 << TCP_FIN_WAIT1 | 1 << TCP_FIN_WAIT2 | \
     1 << TCP_CLOSE_WAIT)

static uint64_t current_vm;

/* Spares every create the search: a template's guest is saved before it has sent anything. */
static bool never_sent;

static int ask(int kernel, uint16_t type, uint16_t flags, uint8_t family,
               const struct inet_diag_sockid *id, struct error *error) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | flags},
        {.sdiag_family = family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = UNFINISHED_STATES,
         .id = *id},
    };
    return send(kernel, &request, sizeof request, 0) < 0
               ? error_system(error, "cannot ask the kernel")
               : 0;
}

/* An IPv6 socket can hold an IPv4 connection, with the address in its last word. */
static bool leads_out(const struct inet_diag_msg *connection) {
    const struct inet_diag_sockid *id = &connection->id;
    size_t word = connection->idiag_family == AF_INET ? 0 : 3;
    in_addr_t own = inet_addr(GUEST_ADDRESS);
    return (word == 0 || id->idiag_src[2] == htonl(0xffff)) && id->idiag_src[word] == own &&
           id->idiag_dst[word] != own;
}

static int abort_all(uint8_t family, struct error *error) {
    AUTO_CLOSE int listing = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    AUTO_CLOSE int orders = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (listing < 0 || orders < 0)
        return error_system(error, "cannot open a netlink socket");
    TRY(ask(listing, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, family, &(struct inet_diag_sockid){0},
            error));

    for (;;) {
        _Alignas(struct nlmsghdr) uint8_t replies[8 * KIB];
        ssize_t left = TEMP_FAILURE_RETRY(recv(listing, replies, sizeof replies, 0));
        if (left <= 0)
            return error_system(error, "cannot list them");

        for (struct nlmsghdr *reply = (void *)replies; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            /* Both kinds of last message start with a negative errno, or 0. */
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
                errno = -*(const int *)NLMSG_DATA(reply);
                return errno != 0 ? error_system(error, "cannot list them") : 0;
            }

            const struct inet_diag_msg *connection = NLMSG_DATA(reply);
            if (leads_out(connection))
                TRY(ask(orders, SOCK_DESTROY, 0, family, &connection->id, error));
        }
    }
}

void connections_note_freeze(void) {
    uint64_t sent = 0;
    uint64_t received = 0;
    network_count_bytes(&sent, &received);
    never_sent = sent == 0;
}

void connections_note_thaw(uint64_t vm) {
    bool may_have_any = !TAKE(never_sent, false) && current_vm != 0;
    struct error error;
    if (TAKE(current_vm, vm) != vm && may_have_any &&
        (abort_all(AF_INET, &error) < 0 || abort_all(AF_INET6, &error) < 0))
        log_warning("connections from before the restore may hang: %s", error.message);
}
