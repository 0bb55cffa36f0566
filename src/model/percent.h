#pragma once

#include "base/macros.h"

/* Decodes a URL's escapes in place, leaving malformed ones, and returns whether there were any. A
 * NUL becomes another control character, so that it hides nothing. */
bool percent_decode(char *text);
