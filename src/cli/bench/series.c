#include "cli/bench/series.h"

#include "base/memory.h"
#include "base/text.h"

void series_add(struct series *series, double sample) {
    series->samples = memory_resize(series->samples, series->count + 1, sizeof sample);
    size_t at = series->count++;
    for (; at > 0 && series->samples[at - 1] > sample; at--)
        series->samples[at] = series->samples[at - 1];
    series->samples[at] = sample;
}

void series_add_failure(struct series *series, const struct error *failure) {
    if (series->failures++ == 0)
        series->first_failure = text_duplicate(failure->message);
}

bool series_percentile(const struct series *series, unsigned percent, double *ret_value) {
    size_t rank = howmany(series->count * percent, 100);
    if (rank == series->count)
        return false;
    *ret_value = series->samples[rank - 1];
    return true;
}

static json_t *percentile_to_json(const struct series *series, unsigned percent) {
    double value = 0;
    return series_percentile(series, percent, &value) ? json_real(value) : NULL;
}

json_t *series_to_json(const struct series *series) {
    size_t count = series->count;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:I, s:I, s:o?, s:o?, s:o?, s:o?, s:o?, s:s?}",
        "name",          series->name,
        "unit",          series->unit,
        "samples",       (json_int_t)count,
        "failures",      (json_int_t)series->failures,
        "min",           count > 0 ? json_real(series->samples[0]) : NULL,
        "p50",           percentile_to_json(series, 50),
        "p90",           percentile_to_json(series, 90),
        "p99",           percentile_to_json(series, 99),
        "max",           count > 0 ? json_real(series->samples[count - 1]) : NULL,
        "first_failure", series->first_failure);
    /* clang-format on */
}

void series_clear(struct series *series) {
    free(series->samples);
    free(series->first_failure);
    *series = (struct series){0};
}
