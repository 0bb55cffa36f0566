/* What the files of this folder share. */
#pragma once

#include "blob/archive/bucket.h"
#include "blob/archive/layout.h"

struct archive {
    struct store *store;
    struct bucket *bucket;
    uint8_t key[ARCHIVE_KEY_SIZE];
    _Atomic bool canceled;
};

/* In the bucket. */
char *chunk_key(const struct organisation_id *organisation, const struct archive_chunk *chunk);

/* The chunk that holds an item's layout. It is named for the item, and not for its content. */
struct archive_chunk layout_chunk_of(const struct archive_item *item);
