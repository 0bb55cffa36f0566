/* What the agent itself puts in the root filesystem. A diff leaves each out for as long as it is
 * just as the agent makes it, so a fresh sandbox's diff is empty and yet an edit to /etc/hosts
 * shows.
 *
 * Paths are resolved as they are added, so add each once it exists. */
#pragma once

#include "agent/compare.h"

/* A folder that is made if the image lacks it, as are its parents, with mode 0755. */
void fixtures_add_folder(const char *path, mode_t mode);

struct owner {
    uid_t uid;
    gid_t gid;
};

/* One that is made for a user, with mode 0755. Its parents are not added. */
void fixtures_add_folder_of(const char *path, struct owner owner);

/* Appends what the agent would make of `old` now. */
typedef void fixture_composer(const struct buffer *old, struct buffer *target);

struct fixture_file {
    const char *path;
    fixture_composer *compose;

    /* The text in it that differs among the copies of one snapshot. */
    const char *varying;

    mode_t mode;        /* if it is made with another than 0644 */
    struct owner owner; /* if it is made by another than root */
};

/* Writes it in place. Unless it is `edited`, it is composed from nothing and not read. */
int fixtures_write(const struct fixture_file *file, bool edited, struct error *error);

/* `file` must last. */
void fixtures_add_file(const struct fixture_file *file);

/* Whether the difference is all the agent's doing. If it is only in part, this corrects it: the
 * file counts as having been there before, and its fingerprint ignores the agent's writes. */
bool fixtures_explain(const struct specimen *before, const struct specimen *now,
                      struct wire_difference *difference);
