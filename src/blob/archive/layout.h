/* How an item's files are made of chunks.
 *
 * A file is read as blocks of 4 KiB, less those that are holes or zeros. The rest, end to end, are
 * cut into chunks after blocks whose hash says so. A cut therefore moves with its content, which
 * matters for a VM's saved pages: they are packed, so one more page shifts all that follow it.
 *
 * The layout is itself stored as a chunk, so the index holds no file's name. */
#pragma once

#include "blob/archive/seal.h"
#include "store/archive.h"

#define LAYOUT_BLOCK_SIZE (4 * KIB)
#define LAYOUT_CHUNK_MAX (2 * MIB)
#define LAYOUT_SIZE_MAX (256 * MIB) /* encoded */

struct layout_file {
    char *path;
    char *link; /* its target; empty unless it is a symbolic link */
    uint32_t mode;
    uint64_t size;
};

/* Bytes that lie next to each other both in a file and in a chunk. */
struct layout_run {
    uint64_t offset;
    uint32_t length;
};

/* A chunk, and where it goes. */
struct layout_piece {
    struct archive_chunk chunk;
    uint32_t file;
    uint32_t run_count;
    size_t first_run;
    uint64_t checksum; /* not stored; tells whether the file has changed since it was scanned */
};

/* Zeroed, it is empty. */
struct layout {
    struct layout_file *files;
    size_t file_count;
    struct layout_piece *pieces;
    size_t piece_count;
    struct layout_run *runs;
    size_t run_count;
    uint64_t bytes; /* in all runs */
};

void layout_clear(struct layout *layout);
DEFINE_AUTO_VALUE(struct layout, layout_clear)

/* A piece belongs to the last file, and a run to the last piece. */
void layout_add_file(struct layout *layout, struct layout_file file);
struct layout_piece *layout_add_piece(struct layout *layout);
void layout_add_run(struct layout *layout, struct layout_run run);

/* Whether it is relative, and stays within its folder. */
bool layout_path_is_valid(const char *path);

void layout_encode(const struct layout *layout, struct buffer *target);
bool layout_decode(const struct buffer *source, struct layout *layout);

/* ---- layout_files.c ---- */

/* Adds a file, with its chunks' names. Gives up with ERROR_INTERRUPTED once `canceled` is set. */
int layout_scan(struct layout *layout, const struct seal_keys *keys, int folder, const char *path,
                const _Atomic bool *canceled, struct error *error);

/* ERROR_CONFLICT if it is no longer what was scanned. */
int layout_read_piece(const struct layout *layout, const struct layout_piece *piece, int folder,
                      struct buffer *content, struct error *error);

/* The first makes the files, all holes. The last gives them their modes, and makes the links. */
int layout_make_files(const struct layout *layout, int folder, struct error *error);
int layout_write_piece(const struct layout *layout, const struct layout_piece *piece, int folder,
                       const struct buffer *content, struct error *error);
int layout_finish_files(const struct layout *layout, int folder, struct error *error);
