/* The blobs that a recipe needs from this machine. All are gathered and hashed before any is sent,
 * so that a mistake is found first. */
#pragma once

#include "base/crypto.h"
#include "cli/client/remote.h"

/* Some bytes of a file that a `struct uploads` holds open. */
struct piece {
    struct digest digest;
    int fd;
    off_t offset;
    uint64_t size;
};

/* Zeroed, it is empty. */
struct uploads {
    struct upload {
        struct piece piece;
        char *label; /* for people */
    } *items;
    size_t count;

    int *files;
    size_t file_count;

    /* A file with no name, in TMPDIR or /var/tmp, for bytes that are made here. */
    struct piece spooling; /* the part of it that is being written; its `fd` is 0 until then */
    struct digest_stream digest;
};

/* Makes a piece: any number of the first, and then the second. */
int uploads_write(struct uploads *uploads, const void *bytes, size_t length, struct error *error);
struct piece uploads_finish_piece(struct uploads *uploads);

/* Makes a piece of a whole file, and takes `fd` either way. */
int uploads_adopt(struct uploads *uploads, int fd, struct piece *ret_piece, struct error *error);

/* Only the pieces that are added are sent. */
void uploads_add(struct uploads *uploads, const struct piece *piece, const char *label);

/* Sends those that the server does not have, and shows the progress. */
int uploads_send(const struct uploads *uploads, struct remote *remote, struct error *error);

void uploads_clear(struct uploads *uploads);
DEFINE_AUTO_VALUE(struct uploads, uploads_clear)
