/* Request bodies for tests, in which a single quote stands for a double one. */
#pragma once

#include "../unit.h"

#include "api/json.h"
#include "base/text.h"

static inline struct buffer body_of(const char *text) {
    struct buffer body = BUFFER_WITH_LIMIT(MIB);
    for (const char *c = text; *c; c++)
        buffer_append(&body, *c == '\'' ? "\"" : c, 1);
    return body;
}

static inline int object_of(const char *text, json_t **ret_object, struct error *error) {
    AUTO(buffer_clear) struct buffer body = body_of(text);
    return body_parse(&body, ret_object, error);
}

struct bad_body {
    const char *text;
    enum error_code code;
    const char *field;
};

static inline void expect_error(const struct bad_body *bad, int result, const struct error *error) {
    if (result != -(int)bad->code)
        fail_msg("got %d for %s", result, bad->text);
    assert_string_equal(error_find_detail(error, "field"), bad->field);
    assert_non_null(strstr(error->message, bad->field));
}
