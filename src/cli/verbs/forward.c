/* One thread accepts, and each connection gets a thread and a WebSocket of its own. */
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/client/names.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "cli/verbs/forward_relay.h"
#include "cli/verbs/forward_session.h"
#include "control/port_connection.h"
#include "http/listener.h"
#include "model/exposure.h"

/* A session lasts a day, and takes its connections with it. */
#define RENEWAL_INTERVAL HOUR

/* How long the listener is left alone when there is no room. The kernel queues for it. */
#define FULL_PAUSE (SECOND / 20)

struct ports {
    uint16_t local; /* 0 for any */
    uint16_t guest;
};

struct forward {
    struct forward_session session;
    int stop_fd; /* an eventfd */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t worker_ended;
    unsigned workers;
    struct error ending; /* what a worker found that makes going on useless */
};

struct worker {
    struct forward *forward;
    int socket;
};

static int parse_ports(const char *text, struct ports *ret_ports, struct error *error) {
    const char *colon = strchr(text, ':');
    AUTO_FREE char *first = text_from_bytes(text, strcspn(text, ":"));
    uint64_t local = 0;
    if (!text_to_unsigned(first, UINT16_MAX, &local) ||
        port_parse(colon ? colon + 1 : text, &ret_ports->guest, NULL) < 0)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" is not a port from 1 to 65535, or two as in 8080:80", text);

    ret_ports->local = (uint16_t)local;
    return 0;
}

static int check_forward(const struct settings *settings, struct error *error) {
    struct ports ports;
    return parse_ports(settings->operands.items[1], &ports, error);
}

static int serve_connection(struct forward *forward, int socket, bool *ret_ended,
                            struct error *error) {
    AUTO(websocket_free) struct websocket *websocket = NULL;
    TRY(forward_session_connect(&forward->session, forward->stop_fd, &websocket, ret_ended, error));
    return forward_relay(socket, websocket, forward->stop_fd, error);
}

static void *run_worker(void *argument) {
    struct worker worker = *(struct worker *)argument;
    struct forward *forward = worker.forward;
    free(argument);

    struct error failure = {0};
    bool ended = false;
    int result = serve_connection(forward, worker.socket, &ended, &failure);
    if (result < 0 && result != -ERROR_INTERRUPTED && !ended) {
        AUTO_FREE char *message = invocation_word_failure(&failure);
        log_warning("%s", message);
    }
    close_fd(&worker.socket);

    LOCK_SCOPE(&forward->lock);
    if (ended) {
        forward->ending = failure;
        eventfd_write(forward->stop_fd, 1);
    }
    forward->workers--;
    pthread_cond_signal(&forward->worker_ended);
    return NULL;
}

/* False if there is no room for another connection. */
static bool accept_connection(struct forward *forward, int listener) {
    LOCK_SCOPE(&forward->lock);
    if (forward->workers >= PORT_CONNECTIONS_MAX)
        return false;

    AUTO_CLOSE int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0)
        return errno == EAGAIN || errno == ECONNABORTED;

    AUTO_FREE struct worker *worker = NEW(struct worker);
    *worker = (struct worker){forward, socket};
    if (thread_start(run_worker, worker, NULL, NULL) < 0)
        return false;

    forward->workers++;
    (void)TAKE_POINTER(worker);
    (void)TAKE_FD(socket);
    return true;
}

/* Only a failure or a signal ends it. */
static int accept_connections(struct forward *forward, int listener, int signals,
                              struct error *error) {
    for (struct deadline renewal = deadline_in(RENEWAL_INTERVAL);;) {
        struct pollfd fds[] = {
            {signals, POLLIN, 0}, {forward->stop_fd, POLLIN, 0}, {listener, POLLIN, 0}};
        int result = io_poll(fds, ARRAY_SIZE(fds), renewal, error);
        if (result < 0 && result != -ERROR_TIMED_OUT)
            return result;
        if (fds[0].revents || fds[1].revents)
            return error_set(error, ERROR_INTERRUPTED, "forwarding has stopped");

        if (deadline_passed(renewal)) {
            if (forward_session_renew(&forward->session, error) < 0)
                log_warning("%s", error->message);
            renewal = deadline_in(RENEWAL_INTERVAL);
        }
        if (fds[2].revents && !accept_connection(forward, listener))
            io_wait(signals, POLLIN, deadline_in(FULL_PAUSE), NULL);
    }
}

static void end_workers(struct forward *forward) {
    LOCK_SCOPE(&forward->lock);
    eventfd_write(forward->stop_fd, 1);
    while (forward->workers > 0)
        condition_wait(&forward->worker_ended, &forward->lock, DEADLINE_NEVER);
}

static void forward_clear(struct forward *forward) {
    forward_session_clear(&forward->session);
    close_fd(&forward->stop_fd);
}
DEFINE_AUTO_VALUE(struct forward, forward_clear)

static int request_forward(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct ports ports;
    struct sandbox_id id;
    TRY(parse_ports(invocation->operands[1], &ports, error));
    TRY(names_find_sandbox(remote, invocation->operands[0], &id, error));

    struct http_origin origin;
    AUTO_FREE char *address = text_format("127.0.0.1:%u", ports.local);
    AUTO_CLOSE int listener = TRY(http_listen(address, &origin, error));

    AUTO(forward_clear) struct forward forward = {
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .worker_ended = PTHREAD_COND_INITIALIZER,
    };
    if (forward.stop_fd < 0)
        return error_system(error, "cannot make an eventfd");
    TRY(forward_session_create(remote, &id, ports.guest, &forward.session, error));

    printf("%s leads to port %u of %s\n", text_after(origin.text, "http://"), ports.guest, id.text);
    TRY(output_flush(error));

    int result = accept_connections(&forward, listener, remote->cancel_fd, error);
    end_workers(&forward);
    return forward.ending.code != ERROR_NONE ? error_copy(error, &forward.ending) : result;
}

const struct verb forward_verbs[] = {
    {
        .name = "forward",
        .operands = "SANDBOX PORTS",
        .summary = "Lead a port on this machine's loopback to one of a sandbox, until interrupted",
        .notes = "PORTS is one number for both, or LOCAL:REMOTE. A LOCAL of 0 takes a free port.\n"
                 "Every user of this machine can connect to it.\n",
        .example = "berth forward web 8080:80",
        .check = check_forward,
        .request = request_forward,
        .cleans_up = true,
    },
    {0},
};
