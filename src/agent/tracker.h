/* The requests about change tracking (wire/file_events.h).
 *
 * Files are recorded, and folders only when they are renamed, since nothing is then heard of the
 * files in them. A root that is removed is looked for again at each request. */
#pragma once

#include "agent/channel.h"

int tracker_set(struct channel *channel, const struct message *request, struct error *error);
int tracker_list(struct channel *channel, const struct message *request, struct error *error);
