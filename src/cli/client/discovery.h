/* Finding the server: by the SPACE_* variables, and through a data directory for those not set. */
#pragma once

#include "cli/client/remote.h"
#include "cli/settings.h"

enum server_state {
    SERVER_READY,
    SERVER_STARTING,
    SERVER_STOPPING,
};

/* Returns the enum server_state of the server at `url`. No token is sent. */
int discovery_probe(struct client *client, const char *url, int cancel_fd, struct error *error);

/* Fills in the remote's endpoints and token, once the server is ready; logs that it waits for one
 * that is starting, which it does not for a remote that has `given_up`. A directory's token, or
 * that of the configuration file which names the directory, is only ever paired with the API that
 * the same directory names. */
int discovery_find(struct remote *remote, const struct settings *settings, struct error *error);

/* Whether it is the system's data directory: the usual one, or that of its configuration file. */
bool discovery_is_system_directory(const char *directory);
