#include "base/crypto.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/file.h"
#include "base/text.h"

/* These fail only if OpenSSL is out of memory or has no SHA-256. */
static void require(bool succeeded) {
    if (!succeeded)
        abort();
}

static struct digest digest_from_bytes(const uint8_t bytes[SHA256_DIGEST_LENGTH]) {
    struct digest digest;
    hex_encode(bytes, SHA256_DIGEST_LENGTH, digest.text);
    return digest;
}

struct digest digest_of(const void *bytes, size_t length) {
    uint8_t hash[SHA256_DIGEST_LENGTH];
    require(EVP_Digest(bytes, length, hash, NULL, EVP_sha256(), NULL));
    return digest_from_bytes(hash);
}

struct digest digest_of_text(const char *text) {
    return digest_of(text, strlen(text));
}

struct digest digest_keyed(const char *key, const void *bytes, size_t length) {
    uint8_t hash[SHA256_DIGEST_LENGTH];
    require(HMAC(EVP_sha256(), key, (int)strlen(key), bytes, length, hash, NULL) != NULL);
    return digest_from_bytes(hash);
}

void digest_stream_add(struct digest_stream *stream, const void *bytes, size_t length) {
    if (!stream->context) {
        stream->context = EVP_MD_CTX_new();
        require(stream->context && EVP_DigestInit_ex(stream->context, EVP_sha256(), NULL));
    }
    require(EVP_DigestUpdate(stream->context, bytes, length));
}

struct digest digest_stream_finish(struct digest_stream *stream) {
    uint8_t hash[SHA256_DIGEST_LENGTH];
    digest_stream_add(stream, "", 0);
    require(EVP_DigestFinal_ex(stream->context, hash, NULL));
    digest_stream_clear(stream);
    return digest_from_bytes(hash);
}

void digest_stream_clear(struct digest_stream *stream) {
    EVP_MD_CTX_free(TAKE_POINTER(stream->context));
}

int digest_of_file(int directory, const char *path, struct digest *ret_digest,
                   struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(directory, path, O_RDONLY, error));
    AUTO(digest_stream_clear) struct digest_stream stream = {0};

    uint8_t block[64 * KIB];
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) != 0;) {
        if (length < 0)
            return error_system(error, "cannot read %s", path);
        digest_stream_add(&stream, block, (size_t)length);
    }

    *ret_digest = digest_stream_finish(&stream);
    return 0;
}

bool digest_equal(const struct digest *a, const struct digest *b) {
    return CRYPTO_memcmp(a->text, b->text, sizeof a->text - 1) == 0;
}

void base64_encode(struct buffer *target, const void *bytes, size_t length) {
    uint8_t *room = buffer_reserve(target, length < INT_MAX / 2 ? (length + 2) / 3 * 4 : SIZE_MAX);
    if (room)
        buffer_commit(target, (size_t)EVP_EncodeBlock(room, bytes, (int)length));
}

bool base64_decode(struct buffer *target, const char *text, size_t length) {
    if (length == 0)
        return true;
    if (length % 4 != 0 || length > INT_MAX)
        return false;

    /* OpenSSL decodes padding to zero bytes wherever it stands, and skips outer white space. */
    size_t padding = text[length - 1] != '=' ? 0 : 1 + (text[length - 2] == '=');
    if (memchr(text, '=', length - padding))
        return false;

    size_t padded = length / 4 * 3;
    uint8_t *room = buffer_reserve(target, padded);
    bool valid = room && EVP_DecodeBlock(room, (const uint8_t *)text, (int)length) == (int)padded;
    if (room)
        buffer_commit(target, valid ? padded - padding : 0);
    return valid;
}
