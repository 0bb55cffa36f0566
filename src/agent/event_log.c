#include "agent/event_log.h"

#include "base/memory.h"
#include "base/text.h"

#define LOSS FILE_EVENT_KINDS
#define EVENT_OVERHEAD 48
#define REPLY_SIZE (128 * KIB)

struct logged_event {
    struct logged_event *next;
    uint64_t number;
    enum file_event_kind kind; /* or LOSS */
    char name[];
};

static size_t cost_of(const struct logged_event *event) {
    return EVENT_OVERHEAD + strlen(event->name);
}

static void drop_oldest(struct event_log *log) {
    AUTO_FREE struct logged_event *event = log->oldest;
    log->oldest = event->next;
    log->cost -= cost_of(event);
    if (!log->oldest)
        log->newest = NULL;
}

void event_log_add(struct event_log *log, enum file_event_kind kind, const char *name) {
    struct logged_event *newest = log->newest;
    if (newest && newest->number > log->last_read && newest->kind == kind &&
        text_equal(newest->name, name))
        return;

    size_t size = strlen(name) + 1;
    struct logged_event *event = memory_new(1, sizeof *event + size);
    event->number = ++log->last;
    event->kind = kind;
    memcpy(event->name, name, size);

    *(newest ? &newest->next : &log->oldest) = event;
    log->newest = event;
    log->cost += cost_of(event);
    while (log->cost > log->allowance && log->oldest != event)
        drop_oldest(log);
}

void event_log_add_loss(struct event_log *log) {
    event_log_add(log, LOSS, "");
}

bool event_log_read(struct event_log *log, uint64_t after,
                    struct wire_file_event ret_events[WIRE_FILE_EVENTS_MAX],
                    struct wire_file_events *ret_reply) {
    const struct logged_event *event = log->oldest;
    while (event && (event->number <= after || event->kind == LOSS))
        event = event->next;
    uint64_t first = event ? event->number : log->last + 1;

    size_t count = 0;
    for (size_t size = 0;
         event && event->kind != LOSS && count < WIRE_FILE_EVENTS_MAX && size < REPLY_SIZE;
         event = event->next) {
        ret_events[count++] = (struct wire_file_event){event->kind, event->name};
        size += cost_of(event);
    }

    log->last_read = MAX(log->last_read, first - 1 + count);
    *ret_reply = (struct wire_file_events){
        .lost = first - 1 != after, .first = first, .events = {ret_events, count}};
    return !event;
}

void event_log_clear(struct event_log *log) {
    while (log->oldest)
        drop_oldest(log);
}
