/* The audit records that the server has not acknowledged yet. Any thread may call these.
 *
 * The queue is bounded. What does not fit is counted, and the count becomes a record. Part of it is
 * kept for the use of credentials, which a flood of refusals therefore cannot hide. */
#pragma once

#include "base/clock.h"
#include "model/audit.h"

#define RECORDS_QUEUED_MAX 2048
#define RECORDS_KEPT_FOR_CREDENTIALS 512

void records_add(enum audit_kind kind, enum audit_outcome outcome, const char *action,
                 const char *target, const char *detail);

/* Returns once a record is unacknowledged, or at the deadline, or when another thread calls this:
 * each server that has gone would otherwise leave a thread here. */
void records_wait(struct deadline deadline);

/* Forgets those up to `acknowledged`, and copies up to `most` of the oldest that remain into an
 * allocated array. Returns how many; *ret_last is the number of the last of them. */
size_t records_read(uint64_t acknowledged, size_t most, struct audit_record **ret_records,
                    uint64_t *ret_last);
