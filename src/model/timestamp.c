#include "model/timestamp.h"

#include <ctype.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/field.h"

/* Each returns what follows, or NULL. */

static const char *read_date_and_time(const char *text, int64_t *ret_wall) {
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest || !*rest || !strchr("Tt ", *rest))
        return NULL;
    rest = strptime(rest + 1, "%H:%M:%S", &parts);

    /* timegm() would turn the 30th of February into a day of March. */
    struct tm date = {.tm_year = parts.tm_year, .tm_mon = parts.tm_mon, .tm_mday = parts.tm_mday};
    timegm(&date);
    if (date.tm_mon != parts.tm_mon)
        return NULL;
    *ret_wall = (int64_t)timegm(&parts) * SECOND;
    return rest;
}

static const char *add_fraction(const char *text, int64_t *wall) {
    if (*text != '.')
        return text;
    const char *digits = ++text;
    for (int64_t unit = SECOND / 10; isdigit((unsigned char)*text); text++, unit /= 10)
        *wall += (*text - '0') * unit;
    return text > digits ? text : NULL;
}

static const char *apply_offset(const char *text, int64_t *wall) {
    if (*text == 'z')
        return text + 1;
    struct tm parts = {0};
    const char *rest = strptime(text, "%z", &parts);
    *wall -= parts.tm_gmtoff * SECOND;
    return rest;
}

int timestamp_parse(const char *text, const char *field, int64_t *ret_wall, struct error *error) {
    int64_t wall = 0;
    const char *rest = read_date_and_time(text, &wall);
    rest = rest ? add_fraction(rest, &wall) : NULL;
    rest = rest ? apply_offset(rest, &wall) : NULL;
    if (!rest || *rest)
        return field_invalid(error, field,
                             "must be a time with its zone, such as \"2026-01-02T03:04:05Z\"");
    *ret_wall = wall;
    return 0;
}
