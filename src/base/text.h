/* NUL-terminated strings, and UTF-8. Functions that return `char *` allocate it. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/macros.h"

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Where `text` is among the names; `count` if it is not. */
unsigned text_index(const char *text, const char *const *names, unsigned count);

char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *text_format_list(const char *format, va_list arguments) __attribute__((returns_nonnull));
char *text_duplicate(const char *text); /* NULL gives NULL */
char *text_from_bytes(const void *bytes, size_t length) __attribute__((returns_nonnull));

/* Copies as much as fits, and always terminates. False if it had to cut. */
bool text_copy(char *target, size_t size, const char *source);

/* Cuts trailing white space in place, and returns `text` past its leading white space. */
char *text_trim(char *text);

/* Accepts decimal digits only, up to `max`. */
bool text_to_unsigned(const char *text, uint64_t max, uint64_t *ret_value);

/* Overwrites control characters and bytes that are not UTF-8 with '?', so that the text is safe in
 * a log, a terminal or JSON. */
void text_make_printable(char *text);

bool utf8_is_valid(const void *bytes, size_t length);

/* How many bytes at the end (0 to 3) are the start of a character that is not complete yet. */
size_t utf8_incomplete_tail(const void *bytes, size_t length);

/* Writes 2 * length lowercase digits and a NUL. */
void hex_encode(const void *bytes, size_t length, char *ret_text);

/* Whether `text` is exactly `length` lowercase hex digits. */
bool hex_is_valid(const char *text, size_t length);
