#include "../unit.h"

#include "cli/bench/series.h"

/* The numbers from 1 to `count`, out of order. */
static struct series series_up_to(size_t count) {
    const size_t prime = 7919;
    struct series series = {.name = "wake", .unit = "ms"};
    for (size_t i = 0; i < count; i++)
        series_add(&series, (double)((i * prime + 3) % count + 1));
    return series;
}

/* 0 if there is none. */
static int percentile(size_t count, unsigned percent) {
    AUTO(series_clear) struct series series = series_up_to(count);
    double value = 0;
    return series_percentile(&series, percent, &value) ? (int)value : 0;
}

static void expect_json(const struct series *series, const char *expected) {
    json_auto_t *object = series_to_json(series);
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
    for (char *at = text; *at; at++)
        *at = (char)(*at == '"' ? '\'' : *at);
    assert_string_equal(text, expected);
}

TEST(a_percentile_is_the_sample_of_the_nearest_rank) {
    assert_int_equal(percentile(5, 50), 3);
    assert_int_equal(percentile(100, 50), 50);
    assert_int_equal(percentile(15, 90), 14);
    assert_int_equal(percentile(101, 99), 100);
    assert_int_equal(percentile(1000, 99), 990);
}

TEST(too_few_samples_give_no_percentile) {
    assert_int_equal(percentile(0, 50), 0);
    assert_int_equal(percentile(1, 50), 0);
    assert_int_equal(percentile(2, 50), 1);
    assert_int_equal(percentile(9, 90), 0);
    assert_int_equal(percentile(10, 90), 9);
    assert_int_equal(percentile(99, 99), 0);
    assert_int_equal(percentile(100, 99), 99);
}

TEST(figures_that_cannot_be_given_are_null) {
    AUTO(series_clear) struct series series = series_up_to(10);
    expect_json(&series, "{'name':'wake','unit':'ms','samples':10,'failures':0,'min':1.0,'p50':5.0,"
                         "'p90':9.0,'p99':null,'max':10.0,'first_failure':null}");
}

TEST(failures_are_counted_and_are_no_samples) {
    AUTO(series_clear) struct series series = series_up_to(0);
    series_add_failure(&series, &(struct error){ERROR_BUSY, .message = "first"});
    series_add_failure(&series, &(struct error){ERROR_BUSY, .message = "second"});
    expect_json(&series, "{'name':'wake','unit':'ms','samples':0,'failures':2,'min':null,"
                         "'p50':null,'p90':null,'p99':null,'max':null,'first_failure':'first'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_percentile_is_the_sample_of_the_nearest_rank),
        cmocka_unit_test(too_few_samples_give_no_percentile),
        cmocka_unit_test(figures_that_cannot_be_given_are_null),
        cmocka_unit_test(failures_are_counted_and_are_no_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
