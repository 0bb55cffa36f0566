/* Paths in a root filesystem that is being built, which is the current folder.
 *
 * Its links are written for the day when it is "/", so the kernel must never follow one. These
 * follow them instead, and give a *real* path: one that is relative, and has no link and no ".."
 * before its last part. The root's own is ".". Nothing else changes the tree meanwhile. */
#pragma once

#include <fts.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text_list.h"

DEFINE_AUTO_POINTER(FTS, fts_close)

/* Follows every link, the last part included. What does not exist is taken as it is written. */
int root_resolve(const char *path, char **ret_real, struct error *error);

/* The same, but the last part may be a link. */
int root_locate(const char *path, char **ret_real, struct error *error);

/* The real path of `name` in a folder. */
char *root_join(const char *folder, const char *name);

bool root_is_folder(const char *real);

struct owner {
    uid_t uid;
    gid_t gid;
};

/* Makes a folder that root_resolve() gave, or the folder that holds a real path, and any that are
 * missing above it. Their paths are added to `made`, outermost first. Both pointers may be NULL. */
int root_make_folder(const char *real, const struct owner *owner, struct text_list *made,
                     struct error *error);
int root_make_parent(const char *real, const struct owner *owner, struct text_list *made,
                     struct error *error);
