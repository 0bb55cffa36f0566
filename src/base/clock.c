#include "base/clock.h"

#include <limits.h>
#include <stdio.h>
#include <time.h>

static unsigned scale = 1;

static int64_t read_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t clock_monotonic(void) {
    return read_nanoseconds(CLOCK_MONOTONIC) / 1000000;
}

int64_t clock_wall(void) {
    return clock_wall_nanoseconds() / 1000000;
}

int64_t clock_wall_nanoseconds(void) {
    return read_nanoseconds(CLOCK_REALTIME);
}

struct deadline deadline_in(int64_t duration) {
    return (struct deadline){clock_monotonic() + duration};
}

struct deadline deadline_in_scaled(int64_t duration) {
    return deadline_in(duration * scale);
}

void deadline_set_scale(unsigned new_scale) {
    scale = new_scale;
}

unsigned deadline_scale(void) {
    return scale;
}

struct deadline deadline_earlier(struct deadline a, struct deadline b) {
    return a.at < b.at ? a : b;
}

bool deadline_passed(struct deadline deadline) {
    return clock_monotonic() >= deadline.at;
}

int deadline_left(struct deadline deadline) {
    if (deadline.at == DEADLINE_NEVER.at)
        return -1;
    int64_t left = deadline.at - clock_monotonic();
    return left < 0 ? 0 : (int)MIN(left, INT_MAX);
}

struct timestamp_text timestamp_format(int64_t wall) {
    const int64_t end_of_year_9999 = 253402300799999;
    wall = MAX(0, MIN(wall, end_of_year_9999));

    struct timestamp_text result;
    struct tm parts;
    time_t seconds = wall / SECOND;
    size_t length = strftime(result.text, sizeof result.text, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(result.text + length, sizeof result.text - length, ".%03dZ", (int)(wall % SECOND));
    return result;
}
