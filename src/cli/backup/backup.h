/* A backup is a folder laid out as a data directory, with its records in SQLite whichever database
 * they came from. */
#pragma once

#include "cli/records.h"

/* Is written last, so a backup that has it is whole. */
#define BACKUP_FILE "backup.json"
#define BACKUP_FORMAT 1

/* Each returns whether the backup has the sandboxes' files, and not only records and keys. */
int backup_create(const struct settings *settings, const char *folder, struct error *error);
int backup_restore(const struct settings *settings, const char *folder, struct error *error);

/* ---- folders.c ---- */

/* Returns a descriptor that holds the lock which a server needs. */
int folder_lock(const char *path, struct error *error);

/* The same for one that must be empty, and is made if it is missing. */
int folder_lock_empty(const char *path, mode_t mode, struct error *error);

/* Removes what has been put into such a one. */
void folder_empty(int folder);

/* Fails if the second is the first, or is in it. */
int folder_check_apart(int outer, int inner, struct error *error);

/* Copies a folder's entries into another, but for those at the top that `left_out` names; it ends
 * with NULL. Holes, modes, times and both kinds of link are kept; owners and special files are not.
 * Nothing is flushed. */
int folder_copy(int from, int to, const char *const *left_out, struct error *error);

int folder_flush_all(int folder, struct error *error);
