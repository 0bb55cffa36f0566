#include "model/duration.h"

#include <string.h>

#include "base/clock.h"
#include "model/field.h"

#define DIGITS "0123456789"
#define LENGTH_MAX 24
#define WHOLE_DIGITS_MAX 9

static int64_t unit_length(const char *unit) {
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};

    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strcmp(unit, units[i].name) == 0)
            return units[i].length;
    return 0;
}

/* 0 if it is not a duration. */
static int64_t to_milliseconds(const char *text) {
    size_t whole = strspn(text, DIGITS);
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    const char *unit = text + whole + (fraction > 0 ? 1 + fraction : 0);
    if (strlen(text) > LENGTH_MAX || whole == 0 || whole > WHOLE_DIGITS_MAX)
        return 0;

    unsigned __int128 digits = 0;
    unsigned __int128 divisor = 1;
    for (const char *c = text; c < unit; c++)
        if (*c != '.')
            digits = digits * 10 + (unsigned)(*c - '0');
    for (size_t i = 0; i < fraction; i++)
        divisor *= 10;
    return (int64_t)((digits * (uint64_t)unit_length(unit) + divisor - 1) / divisor);
}

int duration_parse(const char *field, const char *text, int64_t *ret_milliseconds,
                   struct error *error) {
    *ret_milliseconds = to_milliseconds(text);
    if (*ret_milliseconds == 0)
        return field_wrong_shape(
            error, field,
            "must be a string with a positive number of up to 9 whole digits and one of "
            "s, m, h or d, such as \"30s\" or \"1.5m\"");
    return 0;
}

int duration_from_json(const json_t *value, const char *field, int64_t *ret_milliseconds,
                       struct error *error) {
    const char *text = json_string_value(value) ?: "";
    if (strlen(text) != json_string_length(value))
        return field_invalid(error, field, "must not have a NUL");
    return duration_parse(field, text, ret_milliseconds, error);
}
