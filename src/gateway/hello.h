/* Reads the unencrypted start of a TLS connection. It does no I/O. */
#pragma once

#include "base/error.h"

#define TLS_RECORD_HEADER_SIZE 5
#define TLS_RECORD_HANDSHAKE 22
#define HELLO_SIZE_MAX (32 * KIB)

/* Application protocols in ALPN's own form: each name follows its length. */
struct protocols {
    uint8_t bytes[256];
    size_t length;
};

struct hello {
    char server_name[256]; /* as it was sent, but without NUL; "" if there is none */
    struct protocols protocols;
    bool encrypted; /* it has an extension that may hide the real server name */
    size_t size;    /* of the records that carry it */
};

/* Parses the ClientHello at the start of `bytes`, however it is split into records. Returns 1, or 0
 * if more bytes are needed. Whatever a server might read another name from is ERROR_PROTOCOL: a
 * second name, a repeated extension, or bytes left over. */
int hello_parse(const uint8_t *bytes, size_t length, struct hello *ret_hello, struct error *error);

/* Given the start of a server's reply, returns 1 once it can tell whether that is a
 * HelloRetryRequest, after which the client may send a second hello. */
int hello_is_retried(const uint8_t *bytes, size_t length, bool *ret_retried, struct error *error);

/* The size of the record at the start of `bytes`, or 0 if not all of it is there. */
size_t tls_record_size(const uint8_t *bytes, size_t length);

bool protocols_contain(const struct protocols *protocols, const char *name);
void protocols_add(struct protocols *protocols, const void *name, size_t length);
