/* The two kinds of bearer token. Their shapes differ, so neither can be taken for the other, and
 * only their hashes are stored. */
#pragma once

#include "base/macros.h"

#define TOKEN_ATTACH_PREFIX "dpt_"
#define TOKEN_ATTACH_LENGTH 68

enum token_kind {
    TOKEN_MANAGEMENT, /* 64 hex digits */
    TOKEN_ATTACH,     /* "dpt_" and 64 hex digits */
};

struct token {
    char text[72];
};

struct token token_generate(enum token_kind kind);
bool token_has_shape(const char *text, enum token_kind kind);
