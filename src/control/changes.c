#include <sys/eventfd.h>

#include "base/text.h"
#include "control/internal.h"

int subscription_begin(struct control *control, const struct sandbox_id *id,
                       struct subscription *subscription, struct error *error) {
    subscription->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (subscription->event < 0)
        return error_system(error, "cannot wait for a sandbox");
    subscription->control = control;
    subscription->sandbox = *id;

    LOCK_SCOPE(&control->lock);
    LIST_INSERT_HEAD(&control->subscriptions, subscription, links);
    return 0;
}

void subscription_end(struct subscription *subscription) {
    struct control *control = TAKE_POINTER(subscription->control);
    if (!control)
        return;

    LOCK_SCOPE(&control->lock);
    LIST_REMOVE(subscription, links);
    close_fd(&subscription->event);
}

int subscription_wait(struct subscription *subscription, int client_socket,
                      struct deadline deadline, struct error *error) {
    struct pollfd fds[] = {{subscription->event, POLLIN, 0}, {client_socket, POLLRDHUP, 0}};
    if (subscription->control->phase != CONTROL_DRAINING)
        TRY(io_poll(fds, ARRAY_SIZE(fds), deadline, error));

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
