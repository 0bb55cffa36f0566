/* DIFF: serves a walk (walk.h) in slices, so that commands' output keeps flowing meanwhile.
 *
 * A channel keeps its walk from one request to the next. A client's next page comes on another
 * channel, so the last walk is kept for a while, and a large folder is not read again for each
 * page. A request from the start sees all that was written before it, and so do its later pages. */
#pragma once

#include "agent/channel.h"

int diff_serve(struct channel *channel, const struct message *request, struct error *error);

/* Lets no later request use what has been read so far. */
void diff_forget(void);
