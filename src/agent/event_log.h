/* A watcher's recent events, numbered from 1, in bounded memory. No I/O.
 *
 * A loss takes a number as an event does, so a reader learns of it at the right place. */
#pragma once

#include "wire/file_events.h"

struct logged_event;

/* Zeroed but for `allowance`, it is empty. */
struct event_log {
    size_t allowance;   /* bytes, past which the oldest are dropped */
    uint64_t last;      /* the latest one's number */
    uint64_t last_read; /* that of the latest that any reply has had */

    /* Private. */
    struct logged_event *oldest;
    struct logged_event *newest;
    size_t cost;
};

/* One that only repeats the latest, which nobody has read, is left out. */
void event_log_add(struct event_log *log, enum file_event_kind kind, const char *name);
void event_log_add_loss(struct event_log *log);

/* Fills in a reply, except for its `end`, with as many events after `after` as it may carry. Its
 * list is put in `ret_events`, and points into the log until that next changes. Returns whether it
 * reaches the log's end. */
bool event_log_read(struct event_log *log, uint64_t after,
                    struct wire_file_event ret_events[WIRE_FILE_EVENTS_MAX],
                    struct wire_file_events *ret_reply);

void event_log_clear(struct event_log *log);
