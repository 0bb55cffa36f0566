/* A text file that a person wrote, in whatever editor. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define USER_TEXT_SIZE_MAX MIB

/* Gives it without a byte order mark, and with a line feed alone at the end of each line. UTF-16
 * with such a mark becomes UTF-8; other bytes are left as they are. An error names the file. */
int user_text_read(const char *path, char **ret_text, struct error *error);

/* The same in place, for what has been read from `path`. */
int user_text_decode(const char *path, struct buffer *content, struct error *error);

/* As text_trim(), and also the spaces beyond ASCII that come with text copied from a page. */
char *user_text_trim(char *text);

/* The size of such a space at the start of `text`; 0 if there is none. */
size_t user_text_space_at(const char *text);

/* The size of such a space that ends at `end`; 0 if none does. */
size_t user_text_space_before(const char *text, const char *end);
