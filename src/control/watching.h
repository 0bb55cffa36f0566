/* What watchers.c and tracking.c share. */
#pragma once

#include "control/internal.h"

/* Adds the path that the agent is to be given for a client's: one that is relative starts at the
 * template's WORKDIR, if it has one. ERROR_INVALID if it comes to more than `length_max` bytes. */
int watching_locate(struct control *control, const struct sandbox *sandbox, const char *path,
                    size_t length_max, struct text_list *paths, struct error *error);

/* As agent_ask(), but again while the reply is `busy`, for 30 s at most. A missing folder gets the
 * `resource` detail "path". */
int watching_ask(struct subscription *subscription, const struct message *request,
                 struct call *call, struct error *error);

/* ERROR_PROTOCOL unless the guest gave a plain absolute path, and a plain one under it or "". */
int watching_check_path(const char *root, const char *name, struct error *error);
