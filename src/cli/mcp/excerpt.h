/* A guest's bytes, made fit for a model: of bounded length, and in UTF-8. */
#pragma once

#include "base/buffer.h"

/* The most by which excerpt_decode() lengthens its input. */
#define EXCERPT_GROWTH 3

/* Appends the bytes, with U+FFFD for each that is no part of a character. Returns how many were. */
size_t excerpt_decode(struct buffer *text, const uint8_t *bytes, size_t length);

/* The start and the end of a stream of any length. */
struct excerpt {
    struct buffer head;
    struct buffer tail;
    uint64_t total;
};

/* It keeps `limit` bytes, which must be at least 16. */
struct excerpt excerpt_begin(size_t limit);
void excerpt_add(struct excerpt *excerpt, const uint8_t *bytes, size_t length);

/* Gives a line with `name` that says what was cut or replaced, and then the text. A cut is marked,
 * and falls between characters. */
void excerpt_render(const struct excerpt *excerpt, const char *name, struct buffer *ret_text);

void excerpt_clear(struct excerpt *excerpt);
DEFINE_AUTO_VALUE(struct excerpt, excerpt_clear)
