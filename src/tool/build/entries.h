/* Files on their way into a root (see root.h), described as libarchive does it whether they come
 * from an archive or from a disk. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "tool/build/root.h"

typedef struct archive archive_reader;
DEFINE_AUTO_POINTER(archive_reader, archive_read_free)
DEFINE_AUTO_POINTER(struct archive_entry, archive_entry_free)

#define ENTRY_BLOCK_SIZE (256 * KIB)

/* Where a regular file's bytes are: next in the archive, or else in a file or a pipe. */
struct content {
    struct archive *archive;
    int fd;
};

/* ---- archives.c ---- */

/* Starts to read a tar, which may be compressed in any of the usual ways. */
int tar_open(int fd, struct archive **ret_archive, struct error *error);

/* Returns 1 with an entry that has a name, or 0 at the end. */
int tar_next(struct archive *archive, struct archive_entry **ret_entry, struct error *error);

/* Yields ERROR_INVALID with libarchive's complaint. */
int tar_failure(struct archive *archive, struct error *error);

/* ---- placing.c ---- */

/* Called before each entry and each block is written, on a filesystem that can grow. */
typedef int room_maker(struct error *error);

/* Zeroed, it is ready. */
struct placing {
    room_maker *make_room;    /* may be NULL */
    struct text_list folders; /* "SECONDS PATH", for the times that their content would disturb */
};

/* Makes the entry at a real path whose folder exists, with its owner, mode, attributes and time. It
 * replaces whatever is there, except that a folder keeps its content. Runs of zeros become holes.
 */
int placing_add(struct placing *placing, const char *real, struct archive_entry *entry,
                struct content content, struct error *error);

/* The same for a hard link to another real path. */
int placing_link(struct placing *placing, const char *real, const char *target,
                 struct error *error);

/* Appends content to an empty file. */
int placing_fill(const struct placing *placing, int fd, struct content content, off_t size,
                 struct error *error);

/* Sets the folders' times, and frees it. */
void placing_finish(struct placing *placing);
DEFINE_AUTO_VALUE(struct placing, placing_finish)

/* ---- walk.c ---- */

/* The entry's name is `name` and its path below the top. A file with several names comes as a hard
 * link from the second on. `content` is that of a regular file. */
typedef int entry_visitor(void *context, struct archive_entry *entry, struct content content,
                          struct error *error);

/* Visits a tree, each folder before its content. Only `top` itself is followed if it is a link.
 * Sockets are left out. */
int entries_walk(const char *top, const char *name, entry_visitor *visit, void *context,
                 struct error *error);
