/* A program, with the shared libraries that its jail must hold. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

struct program {
    char *path;
    struct text_list libraries;
};

int program_examine(const char *path, struct program *ret_program, struct error *error);
void program_clear(struct program *program);
