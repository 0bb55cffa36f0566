/* Files that never change, kept in a folder under their digests. */
#pragma once

#include "base/crypto.h"

/* Jails have other uids and must read them. The folder keeps everyone else out. */
#define BLOB_MODE 0444

struct blobs {
    char *path;
    int folder;
};

int blobs_open(const char *path, struct blobs *ret_blobs, struct error *error);
void blobs_close(struct blobs *blobs);

bool blob_exists(const struct blobs *blobs, const struct digest *digest);
char *blob_path(const struct blobs *blobs, const struct digest *digest);

/* Both are durable, and do nothing if the blob is there. An import is a hard link where it can be,
 * and takes the caller's word for the digest. One thread at a time may add a given blob. */
int blob_import(const struct blobs *blobs, int directory, const char *name,
                const struct digest *digest, struct error *error);
int blob_add(const struct blobs *blobs, const void *bytes, size_t length, struct digest *ret_digest,
             struct error *error);
