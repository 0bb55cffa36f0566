/* Hashes and base64, over OpenSSL. Not for the agent, which is linked without it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A SHA-256, as lowercase hex. */
struct digest {
    char text[65];
};

struct digest digest_of(const void *bytes, size_t length);
struct digest digest_of_text(const char *text);
struct digest digest_keyed(const char *key, const void *bytes, size_t length); /* HMAC */
int digest_of_file(int directory, const char *path, struct digest *ret_digest, struct error *error);

/* For bytes that come in pieces. Zeroed, it has had none; finishing leaves it so again. */
struct digest_stream {
    void *context;
};

void digest_stream_add(struct digest_stream *stream, const void *bytes, size_t length);
struct digest digest_stream_finish(struct digest_stream *stream);
void digest_stream_clear(struct digest_stream *stream);
DEFINE_AUTO_VALUE(struct digest_stream, digest_stream_clear)

/* Takes the same time wherever they differ. */
bool digest_equal(const struct digest *a, const struct digest *b);

/* The standard alphabet, padded. Decoding returns false for anything else. */
void base64_encode(struct buffer *target, const void *bytes, size_t length);
bool base64_decode(struct buffer *target, const char *text, size_t length);
