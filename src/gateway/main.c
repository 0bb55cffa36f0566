/* berth-gateway: one sandbox's only way to a network.
 *
 * Theory of operation
 *
 * No packet of the guest goes further than this process. It takes each connection, learns where the
 * guest wants to go, and makes a connection of its own if the rules allow (model/egress.h).
 *
 * The guest's DNS is answered here, with stand-in addresses, so no query leaves (name_server.h).
 * The name that counts is the one inside the connection: TLS's server name, or HTTP's Host
 * (serve.h). That name is judged, then looked up, and the address that was found is judged and
 * dialled (dial.h). So it does not matter what the guest believes about addresses.
 *
 * One address serves many names, so the guest is then held to its name. Its TLS is ended under a
 * certificate made here, and each request must name the same host (request.h). That is also where
 * credentials are added. Requests are written anew for the origin (relay.h).
 *
 * This thread accepts, and answers datagrams. Each connection of the guest or of the server gets a
 * thread of its own. New rules are applied to every open connection before the server is answered
 * (flow.h). With nothing to do, every thread is asleep without a timer. */
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/log.h"
#include "base/random.h"
#include "base/thread.h"
#include "gateway/control.h"
#include "gateway/name_server.h"
#include "gateway/serve.h"

#define PAUSE_WHEN_SHORT (SECOND / 10)
#define QUIET_BEFORE_SHRINKING SECOND

enum {
    POLL_CONTROL,
    POLL_CONFIGURED,
    POLL_TCP,
    POLL_DNS,
    POLL_COUNT
};

/* Once no connection has come for a moment. One thread at a time waits for that. */
static void give_memory_back(void) {
    static atomic_flag waiting = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&waiting))
        return;

    for (uint64_t seen = 0; seen != flows_count().total_connections;) {
        seen = flows_count().total_connections;
        poll(NULL, 0, QUIET_BEFORE_SHRINKING);
    }
    atomic_flag_clear(&waiting);
    malloc_trim(0);
}

static void *run_flow(void *flow) {
    serve_flow(flow);
    flow_free(flow);
    give_memory_back();
    return NULL;
}

static void start_flow(int socket) {
    struct error error;
    struct flow *flow = NULL;
    if (flow_new(socket, &flow, &error) < 0)
        return;

    if (thread_start(run_flow, flow, NULL, &error) < 0) {
        flow_report(flow, "connect", &error);
        flow_free(flow);
    }
}

/* A connection that there is no descriptor for stays ready, and must not make this loop spin. */
static int accept_from(const struct pollfd *listener) {
    if (!listener->revents)
        return -1;

    int socket = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED)
        poll(NULL, 0, PAUSE_WHEN_SHORT);
    return socket;
}

static int run(struct error *error) {
    AUTO_CLOSE int configured = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (configured < 0)
        return error_system(error, "cannot make an event");

    struct pollfd fds[POLL_COUNT] = {
        [POLL_CONTROL] = {GATEWAY_FD_CONTROL, POLLIN, 0},
        [POLL_CONFIGURED] = {configured, POLLIN, 0},
        [POLL_TCP] = {-1, POLLIN, 0},
        [POLL_DNS] = {-1, POLLIN, 0},
    };
    for (;;) {
        TRY(io_poll(fds, POLL_COUNT, DEADLINE_NEVER, error));
        if (fds[POLL_CONFIGURED].revents) {
            fds[POLL_CONFIGURED].fd = -1;
            fds[POLL_TCP].fd = GATEWAY_FD_TCP;
            fds[POLL_DNS].fd = GATEWAY_FD_DNS;
        }

        int socket = accept_from(&fds[POLL_CONTROL]);
        if (socket >= 0 && control_start(socket, configured, error) < 0)
            log_warning("%s", error->message);
        if ((socket = accept_from(&fds[POLL_TCP])) >= 0)
            start_flow(socket);
        if (fds[POLL_DNS].revents)
            name_server_serve_datagram(GATEWAY_FD_DNS);
    }
}

static bool is_socket(int fd) {
    int type = 0;
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0;
}

int main(void) {
    if (!is_socket(GATEWAY_FD_CONTROL) || !is_socket(GATEWAY_FD_TCP) ||
        !is_socket(GATEWAY_FD_DNS)) {
        log_error("this program is started by \"berth serve\"");
        return EXIT_FAILURE;
    }

    /* A core file would hold the secrets. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGPIPE, SIG_IGN);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 4 * MIB);
    mallopt(M_MMAP_THRESHOLD, MIB);

    /* jansson would otherwise open /dev/urandom for this when it first needs it. */
    size_t seed = 0;
    random_fill(&seed, sizeof seed);
    json_object_seed(seed | 1);

    struct error error;
    run(&error);
    log_error("%s", error.message);
    return EXIT_FAILURE;
}
