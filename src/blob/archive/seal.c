#include "blob/archive/seal.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <zstd.h>

#include "base/random.h"
#include "base/text.h"

#define FORMAT 1
#define NONCE_SIZE 12
#define HEAD_SIZE (1 + NONCE_SIZE)
#define TAG_SIZE 16
#define HASH_SIZE 32

/* A suspension waits for it, and higher levels gain little on memory. */
#define COMPRESSION_LEVEL 1

DEFINE_AUTO_POINTER(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

static void hash(const uint8_t key[HASH_SIZE], const void *bytes, size_t length,
                 uint8_t ret_hash[HASH_SIZE]) {
    if (!HMAC(EVP_sha256(), key, HASH_SIZE, bytes, length, ret_hash, NULL))
        abort();
}

static void derive(const uint8_t key[ARCHIVE_KEY_SIZE], const char *purpose,
                   const struct organisation_id *organisation, uint8_t ret_key[HASH_SIZE]) {
    AUTO_FREE char *label = text_format("berth archive %s %s", purpose, organisation->text);
    hash(key, label, strlen(label), ret_key);
}

struct seal_keys seal_keys_derive(const uint8_t key[ARCHIVE_KEY_SIZE],
                                  const struct organisation_id *organisation) {
    struct seal_keys keys;
    uint8_t cutting[HASH_SIZE];
    derive(key, "naming", organisation, keys.naming);
    derive(key, "sealing", organisation, keys.sealing);
    derive(key, "cutting", organisation, cutting);
    keys.cutting = reader_take_integer(&(struct reader){cutting, sizeof cutting, false}, 8);
    return keys;
}

struct digest seal_name(const struct seal_keys *keys, const void *bytes, size_t length) {
    uint8_t raw[HASH_SIZE];
    struct digest name;
    hash(keys->naming, bytes, length, raw);
    hex_encode(raw, sizeof raw, name.text);
    return name;
}

size_t seal_bound(size_t length) {
    return HEAD_SIZE + ZSTD_compressBound(length) + TAG_SIZE;
}

/* Works in place on the `length` bytes between the head and the tag. */
static bool apply_cipher(const struct seal_keys *keys, const struct digest *name, uint8_t *object,
                         size_t length, bool seals) {
    AUTO(EVP_CIPHER_CTX_free) EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    uint8_t *body = object + HEAD_SIZE;
    uint8_t *tag = body + length;
    int done = 0;
    return cipher &&
           EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, keys->sealing, object + 1, seals) &&
           EVP_CipherUpdate(cipher, NULL, &done, object, 1) &&
           EVP_CipherUpdate(cipher, NULL, &done, (const uint8_t *)name->text,
                            (int)strlen(name->text)) &&
           EVP_CipherUpdate(cipher, body, &done, body, (int)length) &&
           (seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
           EVP_CipherFinal_ex(cipher, tag, &done) > 0 &&
           (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));
}

int seal(const struct seal_keys *keys, const struct digest *name, const struct buffer *content,
         struct buffer *ret_object, struct error *error) {
    size_t bound = seal_bound(content->length);
    *ret_object = BUFFER_WITH_LIMIT(bound);
    uint8_t *object = buffer_reserve(ret_object, bound);
    object[0] = FORMAT;
    random_fill(object + 1, NONCE_SIZE);

    size_t length = ZSTD_compress(object + HEAD_SIZE, bound - HEAD_SIZE - TAG_SIZE, content->data,
                                  content->length, COMPRESSION_LEVEL);
    if (ZSTD_isError(length))
        return error_set(error, ERROR_INTERNAL, "cannot compress: %s", ZSTD_getErrorName(length));
    if (!apply_cipher(keys, name, object, length, true))
        return error_set(error, ERROR_INTERNAL, "cannot encrypt");
    buffer_commit(ret_object, HEAD_SIZE + length + TAG_SIZE);
    return 0;
}

bool unseal(const struct seal_keys *keys, const struct digest *name, struct buffer *object,
            struct buffer *content) {
    if (object->length <= HEAD_SIZE + TAG_SIZE || object->data[0] != FORMAT)
        return false;
    size_t length = object->length - HEAD_SIZE - TAG_SIZE;
    if (!apply_cipher(keys, name, object->data, length, false))
        return false;

    const uint8_t *frame = object->data + HEAD_SIZE;
    unsigned long long size = ZSTD_getFrameContentSize(frame, length);
    uint8_t *room = size <= content->limit ? buffer_reserve(content, size) : NULL;
    if (!room || ZSTD_decompress(room, size, frame, length) != size)
        return false;
    buffer_commit(content, size);
    return true;
}
