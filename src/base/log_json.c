#include "base/log_json.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

static bool enabled;
static _Thread_local const struct log_field *innermost;

const struct log_field *log_field_push(struct log_field *field) {
    field->outer = innermost;
    innermost = field;
    return field;
}

void log_field_pop(const struct log_field *field) {
    innermost = field->outer;
}

/* The first value of a name stands. */
static void add_text(json_t *line, const char *name, const char *text) {
    if (json_object_get(line, name))
        return;

    AUTO_FREE char *printable = text_duplicate(text);
    text_make_printable(printable);
    json_object_set_new(line, name, json_string(printable));
}

static void write_line(const char *level, const char *message, json_t *members) {
    json_t *line = json_object();
    struct timestamp_text now = timestamp_format(clock_wall());
    add_text(line, "time", now.text);
    add_text(line, "level", level);
    add_text(line, "message", message);
    for (const struct log_field *field = innermost; field; field = field->outer)
        if (field->value && *field->value)
            add_text(line, field->name, field->value);
    json_object_update_missing(line, members);

    AUTO_FREE char *text = json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(12));
    if (text)
        fprintf(stderr, "%s\n", text);
    json_decref(line);
}

static void write_message(const char *label, const char *message) {
    AUTO_FREE char *level = text_from_bytes(label, strcspn(label, ":"));
    write_line(*level ? level : "info", message, NULL);
}

void log_json_enable(void) {
    enabled = true;
    log_set_writer(write_message);
}

bool log_json_is_enabled(void) {
    return enabled;
}

void log_json_record(const char *message, json_t *members) {
    write_line("info", message, members);
    json_decref(members);
}
