/* A file's metadata: its extended attributes under the prefix that E2B's clients know. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

/* Adds names and values in turn, through a link. It leaves out what is not text, or is past the
 * limits of wire/files.h. */
void metadata_read(const char *path, struct text_list *pairs);

/* In place of all that the file has. `pairs` is as above, and ends with NULL. */
int metadata_replace(int fd, char *const *pairs, struct error *error);
