/* A line on standard error that says what is being waited for, and for how long. It appears only on
 * a terminal, in the foreground, once the work has taken a moment; and it leaves no trace. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

/* Shows the text, as for printf(), until the end of the block. An outer one has precedence, and
 * only the main thread's count. */
#define ACTIVITY(...) \
    __attribute__((cleanup(activity_end), unused)) bool activity_ = activity_begin(__VA_ARGS__)

bool activity_begin(const char *format, ...) PRINTF_LIKE(1);
void activity_end(const bool *has_begun);

/* Replaces the text of the one that is shown. */
void activity_describe(const char *format, ...) PRINTF_LIKE(1);

/* Adds to the bytes that it shows. Any thread may call it. */
void activity_count(uint64_t bytes);

/* As fprintf(), but out of the line's way. */
void activity_print(FILE *stream, const char *format, ...) PRINTF_LIKE(2);

/* For log_set_writer(): the usual line, out of the way too, and as harmless as a table's cell. */
void activity_log(const char *label, const char *message);

/* Whether it is a terminal that understands control sequences. */
bool activity_can_draw_on(FILE *stream);
