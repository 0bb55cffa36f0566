#pragma once

#include "model/egress.h"
#include "runtime/checks.h"

#define SOME_CREDENTIAL "01a2accf-fdaf-7000-ae39-7b318550b78a"

static inline json_t *json_of(const char *text) {
    AUTO_FREE char *quoted = with_double_quotes(text);
    json_t *value = json_loads(quoted, JSON_ALLOW_NUL, NULL);
    if (!value)
        fail_msg("not JSON: %s", text);
    return value;
}

static inline struct host_name name_of(const char *text) {
    struct host_name name;
    assert_true(host_name_parse(text, strlen(text), &name));
    return name;
}

static inline struct address address_of(const char *text) {
    struct address address;
    assert_true(address_parse(text, &address));
    return address;
}

static inline void assert_mentions(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" does not mention \"%s\"", text, part);
}
