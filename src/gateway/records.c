#include "gateway/records.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t added = PTHREAD_COND_INITIALIZER;
static struct audit_record *ring[RECORDS_QUEUED_MAX];
static uint64_t forgotten; /* the number of the last one that has left the ring */
static uint64_t newest;
static uint64_t dropped;
static uint64_t waits;

static void push(struct audit_record record) {
    struct audit_record *copy = NEW(struct audit_record);
    *copy = record;
    ring[++newest % RECORDS_QUEUED_MAX] = copy;
    pthread_cond_broadcast(&added);
}

void records_add(enum audit_kind kind, enum audit_outcome outcome, const char *action,
                 const char *target, const char *detail) {
    size_t room =
        RECORDS_QUEUED_MAX - (kind == AUDIT_CREDENTIAL ? 0 : RECORDS_KEPT_FOR_CREDENTIALS);

    LOCK_SCOPE(&lock);
    if (newest - forgotten < room)
        push(audit_record_make(kind, outcome, action, target, detail));
    else
        dropped++;
}

void records_wait(struct deadline deadline) {
    LOCK_SCOPE(&lock);
    uint64_t ours = ++waits;
    pthread_cond_broadcast(&added);
    while (newest == forgotten && waits == ours && condition_wait(&added, &lock, deadline))
        continue;
}

size_t records_read(uint64_t acknowledged, size_t most, struct audit_record **ret_records,
                    uint64_t *ret_last) {
    LOCK_SCOPE(&lock);
    while (forgotten < MIN(acknowledged, newest)) {
        forgotten++;
        free(TAKE_POINTER(ring[forgotten % RECORDS_QUEUED_MAX]));
    }

    if (dropped > 0 && newest - forgotten < RECORDS_QUEUED_MAX) {
        AUTO_FREE char *detail =
            text_format("%" PRIu64 " records came faster than they were stored", TAKE(dropped, 0));
        push(audit_record_make(AUDIT_EGRESS, AUDIT_FAILED, "dropped", NULL, detail));
    }

    size_t count = MIN(most, newest - forgotten);
    *ret_records = NEW_ARRAY(struct audit_record, count);
    for (size_t i = 0; i < count; i++)
        (*ret_records)[i] = *ring[(forgotten + 1 + i) % RECORDS_QUEUED_MAX];
    *ret_last = forgotten + count;
    return count;
}
