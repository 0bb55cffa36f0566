/* Blobs that builds are made from: what clients send, and the layers that registries do. They are
 * opaque here. Each has a mark in uploads/ for every organisation that has brought its bytes, whose
 * time says when that last wanted it. For an organisation without a mark, there is no such blob. */
#pragma once

#include "base/crypto.h"
#include "model/organisation_id.h"

#define UPLOAD_SIZE_MAX ((uint64_t)64 << 30)
#define UPLOADS_UNLIMITED UINT64_MAX

struct blobs;
struct node;
struct upload;

/* Returns whether `owner` has such a blob. If so it is marked as wanted now, and its size is given
 * unless `ret_size` is NULL. */
int node_keep_upload(struct node *node, const struct organisation_id *owner,
                     const struct digest *digest, uint64_t *ret_size, struct error *error);

/* Appends a small one; ERROR_TOO_LARGE if it passes the buffer's limit. */
int node_read_upload(struct node *node, const struct digest *digest, struct buffer *content,
                     struct error *error);

/* For one who adds blobs while no collection can run, and then gives each to the organisation
 * whose bytes they were. */
const struct blobs *node_blobs(const struct node *node);
int node_grant_upload(struct node *node, const struct organisation_id *owner,
                      const struct digest *digest, struct error *error);

/* ERROR_CAPACITY unless the disk's reserve would be left after writing that much. */
int node_require_disk(const struct node *node, uint64_t needed, struct error *error);

/* `size` is what to expect, or 0 if that is not known. Any number may run at once, even of one
 * blob. Both fail with ERROR_TOO_LARGE or ERROR_CAPACITY as soon as that is plain, and with
 * ERROR_QUOTA if the owner's blobs and unfinished uploads would together pass `allowance`. */
int node_begin_upload(struct node *node, const struct organisation_id *owner, uint64_t size,
                      uint64_t allowance, struct upload **ret_upload, struct error *error);
int upload_append(struct upload *upload, const void *bytes, size_t length, struct error *error);

/* For a sender that names no digest. Nothing may be appended after this. */
struct digest upload_digest(struct upload *upload);

/* Makes it a durable blob, or is ERROR_INVALID if the bytes have another digest. */
int upload_finish(struct upload *upload, const struct digest *digest, struct error *error);

/* Unless it was finished, nothing is left of it. */
void upload_free(struct upload *upload);
DEFINE_AUTO_POINTER(struct upload, upload_free)
