/* An organisation's keys, and the form of its objects:
 *
 *     format (1 byte)   nonce (12)   AES-256-GCM of a zstd frame   tag (16)
 *
 * The tag covers the format and the chunk's name too, so no object can stand in for another. */
#pragma once

#include "base/crypto.h"
#include "blob/archive.h"

struct seal_keys {
    uint8_t naming[32];
    uint8_t sealing[32];
    uint64_t cutting; /* so that the sizes of chunks do not give known content away */
};

struct seal_keys seal_keys_derive(const uint8_t key[ARCHIVE_KEY_SIZE],
                                  const struct organisation_id *organisation);

struct digest seal_name(const struct seal_keys *keys, const void *bytes, size_t length);

/* The most that so many bytes take as an object. */
size_t seal_bound(size_t length);

/* `ret_object` needs clearing either way. */
int seal(const struct seal_keys *keys, const struct digest *name, const struct buffer *content,
         struct buffer *ret_object, struct error *error);

/* Overwrites `object`. False unless it is what was sealed under that name, and fits `content`. */
bool unseal(const struct seal_keys *keys, const struct digest *name, struct buffer *object,
            struct buffer *content);
