/* The folder from which a build may take files, and nothing else.
 *
 * A path here is relative to that folder, with no "." or ".." in it; "" is the folder itself. The
 * kernel is never left to follow a link: each is read and followed here, and only within. */
#pragma once

#include <sys/stat.h>

#include "base/text_list.h"
#include "cli/template/ignore.h"

#define CONTEXT_WILDCARDS "*?["

struct context {
    int root;
    struct ignore ignore;
};

#define CONTEXT_NONE ((struct context){.root = -1})

void context_clear(struct context *context);
DEFINE_AUTO_VALUE(struct context, context_clear)

/* Makes any path one in the form above; a leading slash means nothing. NULL if it leads outside. */
char *context_clean_path(const char *path);

char *context_join(const char *folder, const char *name);

/* Gives the same file's path with no link in it. ERROR_NOT_FOUND if there is no such file, and
 * ERROR_INVALID if a link leads outside. What .dockerignore leaves out is not followed. */
int context_resolve(const struct context *context, const char *path, char **ret_path,
                    struct stat *ret_status, struct error *error);

/* These fail if there is a link before the last name, and do not follow one in it. */
int context_open(const struct context *context, const char *path, int flags, struct error *error);
int context_read_link(const struct context *context, const char *path, char **ret_target,
                      struct error *error);
int context_examine(const struct context *context, const char *path, struct stat *ret_status,
                    struct error *error);

/* The names in a folder, in the order of their bytes. */
int context_list(const struct context *context, const char *path, struct text_list *ret_names,
                 struct error *error);
