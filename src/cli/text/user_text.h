/* A text file that a person wrote, in whatever editor. */
#pragma once

#include "base/error.h"

#define USER_TEXT_SIZE_MAX MIB

/* Gives it without a byte order mark, and with a line feed alone at the end of each line. UTF-16
 * with such a mark becomes UTF-8; other bytes are left as they are. An error names the file. */
int user_text_read(const char *path, char **ret_text, struct error *error);
