#include "gateway/resolver.h"

#include <sys/select.h>

#include <ares.h>

#include "base/io.h"
#include "base/thread.h"

#define SOCKETS_MAX 16
#define TRY_TIME (2 * SECOND)

struct lookup {
    struct pollfd fds[SOCKETS_MAX];
    size_t fd_count;
    bool done;
    int status;
    struct resolved *resolved;
};

static void on_socket(void *argument, ares_socket_t fd, int readable, int writable) {
    struct lookup *lookup = argument;
    for (size_t i = 0; i < lookup->fd_count; i++)
        if (lookup->fds[i].fd == fd)
            lookup->fds[i] = lookup->fds[--lookup->fd_count];

    short events = (short)((readable ? POLLIN : 0) | (writable ? POLLOUT : 0));
    if (events && lookup->fd_count < SOCKETS_MAX)
        lookup->fds[lookup->fd_count++] = (struct pollfd){fd, events, 0};
}

static void collect(const struct ares_addrinfo *found, int family, size_t most,
                    struct resolved *resolved) {
    for (const struct ares_addrinfo_node *node = found->nodes; node; node = node->ai_next)
        if (node->ai_family == family && resolved->count < most &&
            address_from_socket(node->ai_addr, &resolved->addresses[resolved->count], NULL))
            resolved->count++;
}

static void on_answer(void *argument, int status, int timeouts __attribute__((unused)),
                      struct ares_addrinfo *found) {
    struct lookup *lookup = argument;
    lookup->done = true;
    lookup->status = status;
    if (!found)
        return;

    collect(found, AF_INET, RESOLVED_MAX / 2, lookup->resolved);
    collect(found, AF_INET6, RESOLVED_MAX, lookup->resolved);
    ares_freeaddrinfo(found);
}

static void advance(ares_channel channel, struct lookup *lookup, struct deadline deadline) {
    struct timeval longest = {.tv_sec = 1};
    struct timeval space;
    const struct timeval *wait = ares_timeout(channel, &longest, &space);
    struct deadline retry = deadline_in(wait->tv_sec * SECOND + wait->tv_usec / 1000 + 1);

    /* One socket at a time, since handling it may change the list. */
    struct pollfd ready = {0};
    if (io_poll(lookup->fds, lookup->fd_count, deadline_earlier(deadline, retry), NULL) > 0)
        for (size_t i = 0; i < lookup->fd_count && !ready.revents; i++)
            ready = lookup->fds[i];
    ares_process_fd(channel, ready.revents & ~POLLOUT ? ready.fd : ARES_SOCKET_BAD,
                    ready.revents & POLLOUT ? ready.fd : ARES_SOCKET_BAD);
}

static void start_library(void) {
    ares_library_init(ARES_LIB_INIT_ALL);
}

int resolver_look_up(const char *name, struct deadline deadline, struct resolved *ret_resolved,
                     struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    *ret_resolved = (struct resolved){0};
    struct lookup lookup = {.resolved = ret_resolved};

    /* Older versions heed only the empty list of domains, and newer ones only the flag. */
    struct ares_options options = {
        .flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES,
        .timeout = TRY_TIME,
        .sock_state_cb = on_socket,
        .sock_state_cb_data = &lookup,
    };
    ares_channel channel = NULL;
    int status = ares_init_options(&channel, &options,
                                   ARES_OPT_FLAGS | ARES_OPT_DOMAINS | ARES_OPT_TIMEOUTMS |
                                       ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS)
        return error_set(error, ERROR_INTERNAL, "cannot start a lookup: %s", ares_strerror(status));

    struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC};
    ares_getaddrinfo(channel, name, NULL, &hints, on_answer, &lookup);
    while (!lookup.done && !deadline_passed(deadline))
        advance(channel, &lookup, deadline);
    bool answered = lookup.done;
    ares_destroy(channel);

    if (ret_resolved->count > 0)
        return 0;
    if (!answered)
        return error_set(error, ERROR_TIMED_OUT, "the host's resolver did not answer");
    return error_set(error, ERROR_UNAVAILABLE, "the host's resolver found no address: %s",
                     ares_strerror(lookup.status ?: ARES_ENODATA));
}
