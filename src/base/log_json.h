/* The log as one JSON object a line: time, level, message, and the fields of the thread that logs.
 * Not for the agent, which is linked without jansson. */
#pragma once

#include <jansson.h>

#include "base/macros.h"

/* Makes log.h write so. Call it before any thread starts. */
void log_json_enable(void);
bool log_json_is_enabled(void);

/* A line of level "info" with more members; takes `members` over. Only for a log in JSON. */
void log_json_record(const char *message, json_t *members);

struct log_field {
    const char *name;
    const char *value;
    const struct log_field *outer;
};

const struct log_field *log_field_push(struct log_field *field);
void log_field_pop(const struct log_field *field);
DEFINE_AUTO_POINTER(const struct log_field, log_field_pop)

/* LOG_FIELD(sandbox_id, id.text) adds "sandbox_id" to what this thread logs until the end of the
 * enclosing block. The text is borrowed; while it is NULL or empty, the field is left out. */
#define LOG_FIELD(name, text)                                                           \
    AUTO(log_field_pop) const struct log_field *logged_##name __attribute__((unused)) = \
        log_field_push(&(struct log_field){#name, (text), NULL})
