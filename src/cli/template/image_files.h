/* The files of a saved image, whether they are in a folder or in a tar that may be compressed. A
 * tar is read once from start to end, so it may be a pipe. No name in it is ever used on this
 * machine. */
#pragma once

#include "cli/template/context.h"
#include "cli/template/uploads.h"

#define IMAGE_FILES_MAX 20000 /* in a tar */

struct image_files {
    struct uploads *uploads; /* holds their bytes */
    struct context folder;   /* CONTEXT_NONE for a tar */
    struct tar_member {
        char *path;
        char *target; /* of a link: another member's path */
        struct piece piece;
    } *members;
    size_t member_count;
};

/* `files` has its `uploads`, and no folder yet. It needs closing either way. */
int image_files_open(struct image_files *files, const char *path, struct error *error);

/* ERROR_NOT_FOUND if there is no such file. */
int image_files_find(struct image_files *files, const char *name, struct piece *ret_piece,
                     struct error *error);

/* The same, and appends its bytes. */
int image_files_read(struct image_files *files, const char *name, struct piece *ret_piece,
                     struct buffer *content, struct error *error);

void image_files_close(struct image_files *files);
DEFINE_AUTO_VALUE(struct image_files, image_files_close)
