#include <sys/eventfd.h>

#include "base/text.h"
#include "control/cluster/internal.h"

/* A replica is not told of changes, so it looks again after a share of the time that it has waited.
 */
#define LOOKS_PER_WAIT 4
#define LOOK_INTERVAL_MIN 5
#define LOOK_INTERVAL_MAX 500

/* A crowd looks less often, or it would take the database's time from the work that it awaits. */
#define LOOK_INTERVAL_EACH 4
#define CROWDS_FOR (2 * SECOND)

static void enlist(struct subscription *subscription) {
    LOCK_SCOPE(&subscription->control->lock);
    LIST_INSERT_HEAD(&subscription->control->subscriptions, subscription, links);
}

int subscription_begin(struct control *control, const struct sandbox_id *id,
                       struct subscription *subscription, struct error *error) {
    subscription->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (subscription->event < 0)
        return error_system(error, "cannot wait for a sandbox");
    subscription->control = control;
    subscription->sandbox = *id;
    subscription->began_at = clock_monotonic();

    enlist(subscription);
    return cluster_require_own(control, id, error);
}

void subscription_end(struct subscription *subscription) {
    struct control *control = TAKE_POINTER(subscription->control);
    if (!control)
        return;

    LOCK_SCOPE(&control->lock);
    LIST_REMOVE(subscription, links);
    close_fd(&subscription->event);
}

static int64_t look_interval(const struct subscription *subscription) {
    int64_t now = clock_monotonic();
    int64_t crowd = 0;
    LOCK_SCOPE(&subscription->control->lock);
    const struct subscription *other = NULL;
    LIST_FOREACH(other, &subscription->control->subscriptions, links) {
        crowd += now - other->began_at < CROWDS_FOR;
    }

    int64_t least = MAX(LOOK_INTERVAL_MIN, crowd * LOOK_INTERVAL_EACH);
    int64_t share = (now - subscription->began_at) / LOOKS_PER_WAIT;
    return MIN(MAX(least, share), LOOK_INTERVAL_MAX);
}

static int await_event(const struct subscription *subscription, struct pollfd fds[2],
                       struct deadline deadline, struct error *error) {
    if (!is_replica(subscription->control))
        return io_poll(fds, 2, deadline, error);

    struct deadline look = deadline_in(look_interval(subscription));
    int result = io_poll(fds, 2, deadline_earlier(look, deadline), error);
    return result == -ERROR_TIMED_OUT && look.at < deadline.at ? 0 : result;
}

int subscription_wait(struct subscription *subscription, int client_socket,
                      struct deadline deadline, struct error *error) {
    struct pollfd fds[] = {{subscription->event, POLLIN, 0}, {client_socket, POLLRDHUP, 0}};
    if (subscription->control->phase != CONTROL_DRAINING && !subscription->is_cut_off)
        TRY(await_event(subscription, fds, deadline, error));

    if (subscription->is_cut_off)
        return error_set(error, ERROR_DISCONNECTED, "the sandbox is moving to another node");
    if (subscription->control->phase == CONTROL_DRAINING)
        return error_set(error, ERROR_DISCONNECTED, "the server is shutting down");
    if (fds[1].revents)
        return error_set(error, ERROR_DISCONNECTED, "the client has gone");

    eventfd_t count = 0;
    eventfd_read(subscription->event, &count);
    return 0;
}

bool subscription_exists(struct control *control, const struct sandbox_id *id) {
    LOCK_SCOPE(&control->lock);
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &control->subscriptions, links) {
        if (text_equal(subscription->sandbox.text, id->text))
            return true;
    }
    return false;
}

void control_announce(struct control *control, const struct sandbox_id *id) {
    LOCK_SCOPE(&control->lock);
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &control->subscriptions, links) {
        if (!id || text_equal(subscription->sandbox.text, id->text))
            eventfd_write(subscription->event, 1);
    }
}

void control_cut_off(struct control *control, const struct sandbox_id *id) {
    LOCK_SCOPE(&control->lock);
    struct subscription *subscription = NULL;
    LIST_FOREACH(subscription, &control->subscriptions, links) {
        if (id && !text_equal(subscription->sandbox.text, id->text))
            continue;
        subscription->is_cut_off = true;
        eventfd_write(subscription->event, 1);
    }
}
