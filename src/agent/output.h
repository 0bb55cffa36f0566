/* A command's output: its ring, its readers, and the memory that all outputs share.
 *
 * Theory of operation
 *
 * A ring holds 1 MiB. While the fastest reader is more than half of that behind, the pipes are left
 * unread, which holds the command back; the other half is history for a client that reconnects.
 * The hold ends when the last reader closes, when none has read for 30 s, or 10 s after a HELLO
 * took the readers away. Then the ring overwrites, and whoever comes later is told of a gap.
 *
 * An output is active while its command runs or has readers. When the active ones pass their
 * budget, every ring's capacity is halved until they fit: history goes and commands are held back
 * sooner, but nothing under a hold is lost. The smallest capacity lets all commands fit in the
 * budget, so with what was already held they stay within about twice that.
 *
 * After that an output is kept. Past that budget, those kept longest lose their chunks. */
#pragma once

#include "agent/channel.h"

struct output;

/* Takes over the reading ends of both pipes, which must not block; or a terminal's master, and -1.
 */
struct output *output_new(int stdout_pipe, int stderr_pipe);

/* The command has ended: readers get `status` after what is in the pipes now. */
void output_finish(struct output *output, const struct wire_status *status);

/* Makes the channel a reader at the start, unless it is a reader already. */
void output_attach(struct output *output, struct channel *channel);

/* Makes the channel a reader at `offset`, and answers its READ when there is something to tell. */
void output_read(struct output *output, struct channel *channel, uint64_t offset);

/* Ends, for every output, the hold of the readers that a HELLO took away. */
void output_forget_absent_readers(void);

bool output_is_active(const struct output *output);

/* The offset of the next byte. */
uint64_t output_end(const struct output *output);

/* Detaches any readers, whose READs fail. */
void output_free(struct output *output);
