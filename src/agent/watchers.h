/* The requests about watchers (wire/file_events.h).
 *
 * A watcher outlives its reader, whom a pause or a restart of the server takes away. One that
 * nobody has asked about for ten minutes of running time is dropped; sooner, if room is needed. */
#pragma once

#include "agent/channel.h"

int watchers_open(struct channel *channel, const struct message *request, struct error *error);
int watchers_read(struct channel *channel, const struct message *request, struct error *error);
int watchers_close(struct channel *channel, const struct message *request, struct error *error);

/* Drops the one that has gone unread for longest, unless that is `asker`. False if none can go. */
bool watchers_drop_unread(const void *asker);
