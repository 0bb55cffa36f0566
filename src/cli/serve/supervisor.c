/* Tells a service manager how the server is doing, by the protocol of sd_notify(3). */
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/serve/server.h"

#define SOCKET_VARIABLE "NOTIFY_SOCKET"

/* The variable is removed, so that no child takes the socket for its own. */
void find_supervisor(struct server *server) {
    const char *name = settings_variable(SOCKET_VARIABLE);
    server->supervisor = name ? text_duplicate(name) : NULL;
    unsetenv(SOCKET_VARIABLE);
}

static int send_state(const char *name, const char *state, struct error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if ((*name != '/' && *name != '@') || length >= sizeof address.sun_path)
        return error_set(error, ERROR_INVALID, "%s is not the name of a unix socket", name);

    /* "@" stands for the NUL that begins an abstract name. */
    memcpy(address.sun_path, name, length);
    if (*name == '@')
        address.sun_path[0] = '\0';

    /* A manager that is busy is waited for: it would never ask again. */
    const struct timeval patience = {.tv_sec = 30};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
        return error_system(error, "cannot send to %s", name);
    return 0;
}

void tell_supervisor(const struct server *server, const char *state) {
    struct error error;
    if (server->supervisor && send_state(server->supervisor, state, &error) < 0)
        log_warning(SOCKET_VARIABLE ": %s", error.message);
}
