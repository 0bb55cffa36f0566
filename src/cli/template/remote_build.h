/* A build on a server. `path` is the build's route. */
#pragma once

#include "cli/client/remote.h"

/* Gives the path. A signal does not cut the call, or a build could begin that nobody knows of. */
int remote_build_start(struct remote *remote, const char *template, const json_t *body,
                       const char *profile_changes, char **ret_path, struct error *error);

/* Prints the log until the build ends, through a restart of the server too. Fails as it did. */
int remote_build_follow(struct remote *remote, const char *path, FILE *stream, json_t **ret_build,
                        struct error *error);

/* For when a signal is pending. It reports the outcome itself. */
void remote_build_cancel(struct remote *remote, const char *path);
