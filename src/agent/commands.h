/* The requests about commands, as wire/message.h describes them. An id that is not known, or no
 * longer, is ERROR_NOT_FOUND. */
#pragma once

#include "agent/channel.h"

/* While the workload is frozen, the reply waits for the thaw. A start that fails leaves no record.
 */
int commands_spawn(struct channel *channel, const struct message *request, struct error *error);

int commands_read(struct channel *channel, const struct message *request, struct error *error);
int commands_input(struct channel *channel, const struct message *request, struct error *error);
int commands_resize(struct channel *channel, const struct message *request, struct error *error);
int commands_get(struct channel *channel, const struct message *request, struct error *error);
int commands_find(struct channel *channel, const struct message *request, struct error *error);
int commands_list(struct channel *channel, const struct message *request, struct error *error);
int commands_signal(struct channel *channel, const struct message *request, struct error *error);

/* Replies once the processes are gone, or after five seconds; at once while they are frozen. */
int commands_kill(struct channel *channel, const struct message *request, struct error *error);
