#include "cli/mcp/transport.h"

#include <limits.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

#define READ_SIZE (64 * KIB)

/* Long, since a client that was only stopped for a while would lose its sandboxes. */
#define WRITE_PATIENCE (15 * MINUTE)

int mcp_transport_open(int signals, struct mcp_transport *ret_transport, struct error *error) {
    int ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (ended < 0)
        return error_system(error, "cannot make an event");

    *ret_transport = (struct mcp_transport){
        .signals = signals,
        .ended = ended,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .input = BUFFER_WITH_LIMIT(MCP_MESSAGE_SIZE_MAX + 2 * READ_SIZE),
    };
    return 0;
}

void mcp_transport_end(struct mcp_transport *transport) {
    eventfd_write(transport->ended, 1);
}

void mcp_transport_close(struct mcp_transport *transport) {
    close_fd(&transport->ended);
    buffer_clear(&transport->input);
}

/* Returns 1 once `fd` is ready, or 0 if the conversation ends first. */
static int await_client(const struct mcp_transport *transport, int fd, short events,
                        struct deadline deadline, struct error *error) {
    struct pollfd fds[] = {
        {transport->signals, POLLIN, 0}, {transport->ended, POLLIN, 0}, {fd, events, 0}};
    TRY(io_poll(fds, ARRAY_SIZE(fds), deadline, error));
    return fds[0].revents == 0 && fds[1].revents == 0;
}

/* Returns how many bytes have come: 0 at the end. */
static int read_more(struct mcp_transport *transport, struct error *error) {
    while (TRY(await_client(transport, STDIN_FILENO, POLLIN, DEADLINE_NEVER, error))) {
        ssize_t length =
            read(STDIN_FILENO, buffer_reserve(&transport->input, READ_SIZE), READ_SIZE);
        if (length >= 0) {
            buffer_commit(&transport->input, (size_t)length);
            return (int)length;
        }
        if (errno == ECONNRESET)
            break;
        if (errno != EAGAIN && errno != EINTR)
            return error_system(error, "cannot read from the client");
    }
    return 0;
}

int mcp_transport_read(struct mcp_transport *transport, struct reader *ret_line,
                       struct error *error) {
    struct buffer *input = &transport->input;
    buffer_consume(input, TAKE(transport->handed_out, 0));

    bool too_long = false;
    const char *end = NULL;
    for (size_t searched = 0;
         !(end = memchr(buffer_text(input) + searched, '\n', input->length - searched));) {
        if (input->length > MCP_MESSAGE_SIZE_MAX) {
            too_long = true;
            buffer_reset(input);
        }
        searched = input->length;
        if (TRY(read_more(transport, error)) == 0)
            return 0;
    }

    size_t length = (size_t)(end - buffer_text(input));
    transport->handed_out = length + 1;
    if (too_long || length > MCP_MESSAGE_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "a message is over %zu MiB",
                         MCP_MESSAGE_SIZE_MAX / MIB);
    *ret_line = (struct reader){.data = input->data, .length = length};
    return 1;
}

/* In pieces that a pipe takes without blocking, where a signal would go unnoticed. */
static int write_all(const struct mcp_transport *transport, const char *text, struct error *error) {
    for (size_t left = strlen(text); left > 0;) {
        if (!TRY(await_client(transport, STDOUT_FILENO, POLLOUT, deadline_in(WRITE_PATIENCE),
                              error)))
            return 0;

        ssize_t step = write(STDOUT_FILENO, text, MIN(left, PIPE_BUF));
        if (step < 0 && errno != EAGAIN && errno != EINTR)
            return error_system(error, "cannot write");
        text += MAX(step, 0);
        left -= (size_t)MAX(step, 0);
    }
    return 0;
}

void mcp_transport_write(struct mcp_transport *transport, const json_t *message) {
    AUTO_FREE char *json = json_dumps(message, JSON_COMPACT);
    AUTO_FREE char *line = text_format("%s\n", json ?: "");

    LOCK_SCOPE(&transport->writing);
    struct error failure;
    if (write_all(transport, line, &failure) < 0) {
        log_warning("the client no longer reads: %s", failure.message);
        mcp_transport_end(transport);
    }
}
