/* Which of a sandbox's files have their changes tracked. Errors name the API's fields. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

/* Owns all its members. Zeroed, it is all of the folder that commands start in. */
struct tracking {
    struct text_list roots;
    struct text_list includes; /* from tracking_add_glob(), as are the next */
    struct text_list excludes;
};

/* For a root, or the path of a watch. */
int watched_path_check(const char *path, const char *field, struct error *error);

int tracking_add_root(struct text_list *roots, const char *path, const char *field,
                      struct error *error);

/* Takes a glob as it is written in a .gitignore file, with {a,b} besides, and adds what it comes to
 * in the agent's plainer form. */
int tracking_add_glob(struct text_list *globs, const char *glob, const char *field,
                      struct error *error);

/* The folders that tools keep their own state in. */
void tracking_add_default_excludes(struct tracking *tracking);

void tracking_clear(struct tracking *tracking);
DEFINE_AUTO_VALUE(struct tracking, tracking_clear)
