/* Assertions about calls that take a `struct error *`. In `call`, that argument is `&error`. */
#pragma once

#include "../unit.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* For anything that ought to happen at once. It only decides how long a failing test takes. */
#define SOON deadline_in(MINUTE)

/* Yields the call's result. abort() tells the analyser that fail_msg() does not return. */
#define MUST(call)                                    \
    ({                                                \
        struct error error = {0};                     \
        int outcome_ = (call);                        \
        if (outcome_ < 0) {                           \
            fail_msg("%s: %s", #call, error.message); \
            abort();                                  \
        }                                             \
        outcome_;                                     \
    })

#define MUST_FAIL(call, code, text)               \
    do {                                          \
        struct error error = {0};                 \
        int outcome_ = (call);                    \
        assert_string_equal(error.message, text); \
        assert_int_equal(outcome_, -(int)(code)); \
    } while (0)

/* Lets JSON be written with apostrophes in place of escaped quotation marks. */
static inline char *with_double_quotes(const char *text) {
    char *copy = text_duplicate(text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}
