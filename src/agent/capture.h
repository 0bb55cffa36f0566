/* From one of a command's pipes, or its terminal, into its ring.
 *
 * Chunks end on UTF-8 character boundaries, because clients decode each by itself. The start of a
 * character waits until more arrives, the stream ends, or three seconds pass. */
#pragma once

#include "agent/loop.h"
#include "agent/ring.h"

struct capture {
    struct watch pipe; /* closed once the stream has ended */
    bool is_terminal;
    enum output_stream stream;
    struct ring *ring;
    void (*on_change)(void *owner); /* there is a new chunk, or the stream has ended */
    void *owner;

    size_t allowance; /* the most to take from the pipe in one turn */
    bool widened;
    bool finishing;
    size_t left; /* to read, once it is finishing */

    uint8_t tail[3];
    size_t tail_length;
    struct timer tail_timer;
};

/* Takes over `fd`, which must not block, or is -1. Nothing is read before capture_allow(). */
void capture_init(struct capture *capture, int fd, enum output_stream stream, struct ring *ring,
                  void (*on_change)(void *owner), void *owner);

/* Sets how much to take between callbacks. With 0 the pipe is left to fill, which stops the writer.
 */
void capture_allow(struct capture *capture, size_t allowance);

/* Ends the stream after what is in the pipe now. What comes later is read and thrown away for as
 * long as anything writes, so that a child in the background neither blocks nor gets SIGPIPE. A
 * terminal is hung up instead. */
void capture_finish(struct capture *capture);

bool capture_has_ended(const struct capture *capture);

/* Closes the pipe without a callback. */
void capture_clear(struct capture *capture);
