/* Text as words. */
#pragma once

#include "base/text_list.h"

/* Adds the pieces between any of the separators, less the empty ones. `text` may be NULL. */
void words_split(const char *text, const char *separators, struct text_list *ret_words);

/* Whether it is one of those pieces. */
bool words_include(const char *text, const char *separators, const char *word);

/* Splits a line as a shell does, and removes quotes, but expands nothing. The last word is the one
 * that the line ends in, and so is empty after a space. Returns the quote left open, or 0. */
char words_from_shell(const char *line, struct text_list *ret_words);

/* What to type for `text`, inside that quote or none, so that bash expands nothing in it. */
char *words_escape(const char *text, char quote);
