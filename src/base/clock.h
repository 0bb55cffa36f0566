/* Time. Durations and instants are milliseconds unless their name says otherwise. */
#pragma once

#include "base/macros.h"

#define SECOND ((int64_t)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

int64_t clock_monotonic(void);
int64_t clock_wall(void); /* since 1970 */
int64_t clock_wall_nanoseconds(void);

/* An instant on the monotonic clock at which a wait gives up. */
struct deadline {
    int64_t at;
};

#define DEADLINE_NEVER ((struct deadline){INT64_MAX})

struct deadline deadline_in(int64_t duration);

/* For waits on a VMM or a guest, which a slow host stretches by deadline_set_scale(). */
struct deadline deadline_in_scaled(int64_t duration);
void deadline_set_scale(unsigned scale); /* call before any thread starts */
unsigned deadline_scale(void);

struct deadline deadline_earlier(struct deadline a, struct deadline b);
bool deadline_passed(struct deadline deadline);

/* What is left, as poll() wants it: 0 once passed, -1 for never. */
int deadline_left(struct deadline deadline);

struct timestamp_text {
    char text[40];
};

/* RFC 3339 in UTC, such as 2026-01-02T03:04:05.678Z. */
struct timestamp_text timestamp_format(int64_t wall);
