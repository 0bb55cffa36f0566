/* The samples of one measure, and their statistics. One thread at a time may use a series. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* The rest starts zeroed. */
struct series {
    const char *name;
    const char *unit;

    double *samples; /* in rising order */
    size_t count;
    size_t failures; /* these have no sample */
    char *first_failure;
};

void series_add(struct series *series, double sample);
void series_add_failure(struct series *series, const struct error *failure);

/* The smallest sample that `percent` (1 to 99) in a hundred do not exceed. False if that is the
 * last, since a maximum is no percentile: p50 takes 2 samples, p90 takes 10 and p99 takes 100. */
bool series_percentile(const struct series *series, unsigned percent, double *ret_value);

/* A figure that the samples cannot give is null. */
json_t *series_to_json(const struct series *series);

void series_clear(struct series *series);
DEFINE_AUTO_VALUE(struct series, series_clear)
