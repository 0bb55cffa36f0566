/* Objects in an S3 bucket, over libcurl and its signatures. Any thread may call.
 *
 * Each request is tried again, with growing pauses, while its failure may pass. It is then
 * ERROR_UNAVAILABLE, as is a refusal, and the message names the cause. Keys are relative to the
 * prefix, and have only characters that a URL need not escape. */
#pragma once

#include "base/buffer.h"
#include "blob/archive.h"

struct bucket;

int bucket_new(const struct archive_settings *settings, struct bucket **ret_bucket,
               struct error *error);
void bucket_free(struct bucket *bucket);
void bucket_cancel(struct bucket *bucket);

int bucket_put(struct bucket *bucket, const char *key, const struct buffer *content,
               struct error *error);

/* ERROR_NOT_FOUND if there is none; ERROR_TOO_LARGE if it passes the buffer's limit. */
int bucket_get(struct bucket *bucket, const char *key, struct buffer *content, struct error *error);

/* It is no error if there is none. */
int bucket_delete(struct bucket *bucket, const char *key, struct error *error);

/* Appends the keys of the first objects in a folder, which are none only if it is empty. */
int bucket_list_some(struct bucket *bucket, const char *folder, struct text_list *keys,
                     struct error *error);

/* The last ERROR_UNAVAILABLE, if it came after that time on the monotonic clock. */
int bucket_recall_outage(struct bucket *bucket, int64_t since, struct error *error);
