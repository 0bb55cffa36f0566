#include "http/websocket_key.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/text.h"

struct websocket_proof websocket_prove(const char *key) {
    AUTO_FREE char *joined = text_format("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    uint8_t hash[SHA_DIGEST_LENGTH] = {0};
    struct websocket_proof proof;

    SHA1((const uint8_t *)joined, strlen(joined), hash);
    EVP_EncodeBlock((uint8_t *)proof.text, hash, sizeof hash);
    return proof;
}
