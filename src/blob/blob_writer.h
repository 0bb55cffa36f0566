/* Adding a blob whose bytes come in pieces, from someone whose word for its digest is not taken.
 *
 * Until it is finished the file has no name, so a failure or a crash leaves nothing behind, and any
 * number of threads may write the same blob. */
#pragma once

#include "blob/blob.h"

/* Zeroed, it is fit only to be begun or cleared. */
struct blob_writer {
    const struct blobs *blobs;
    int file;
    uint64_t size; /* so far */
    struct digest_stream digest;
    struct digest found; /* empty until it is asked for */
};

int blob_writer_begin(const struct blobs *blobs, struct blob_writer *ret_writer,
                      struct error *error);
int blob_writer_append(struct blob_writer *writer, const void *bytes, size_t length,
                       struct error *error);

/* Nothing may be appended after this. */
struct digest blob_writer_digest(struct blob_writer *writer);

/* Makes it a durable blob; ERROR_INVALID, and no blob, if its digest is another. */
int blob_writer_finish(struct blob_writer *writer, const struct digest *expected,
                       struct error *error);

void blob_writer_clear(struct blob_writer *writer);
DEFINE_AUTO_VALUE(struct blob_writer, blob_writer_clear)
