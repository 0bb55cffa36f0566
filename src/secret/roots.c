#include "secret/roots.h"

#include <openssl/err.h>
#include <openssl/sha.h>

#include "base/file.h"
#include "base/text.h"
#include "secret/openssl.h"

/* JKS, which every JDK reads, and without being told a password. */
#define JAVA_MAGIC 0xfeedfeed
#define JAVA_VERSION 2
#define JAVA_TRUSTED_CERTIFICATE 2

/* Its checksum starts with the password in UTF-16, and a fixed phrase. */
static const char checksum_prefix[] = "\0c\0h\0a\0n\0g\0e\0i\0t"
                                      "Mighty Aphrodite";

DEFINE_AUTO_POINTER(EVP_MD_CTX, EVP_MD_CTX_free)

static const char *const host_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
};

struct pem_block {
    char *label;
    char *header;
    uint8_t *data;
    long length;
};

static void pem_block_clear(struct pem_block *block) {
    OPENSSL_free(block->label);
    OPENSSL_free(block->header);
    OPENSSL_free(block->data);
    *block = (struct pem_block){0};
}
DEFINE_AUTO_VALUE(struct pem_block, pem_block_clear)

/* Passes over anything else that the file holds, which may not be for a guest's eyes. */
static bool next_certificate(BIO *input, struct pem_block *block) {
    do {
        pem_block_clear(block);
        if (!PEM_read_bio(input, &block->label, &block->header, &block->data, &block->length)) {
            ERR_clear_error();
            return false;
        }
    } while (!text_equal(block->label, PEM_STRING_X509));
    return true;
}

void roots_read_hosts(struct buffer *pem) {
    AUTO(BIO_free) BIO *input = NULL;
    for (size_t i = 0; !input && i < ARRAY_SIZE(host_bundles); i++)
        if (file_exists(AT_FDCWD, host_bundles[i]))
            input = BIO_new_file(host_bundles[i], "re");

    AUTO(BIO_free) BIO *output = BIO_new(BIO_s_mem());
    AUTO(pem_block_clear) struct pem_block block = {0};
    while (input && next_certificate(input, &block))
        require(output && PEM_write_bio(output, PEM_STRING_X509, "", block.data, block.length) > 0);

    char *bytes = NULL;
    size_t length = (size_t)BIO_get_mem_data(output, &bytes);
    if (length > 0 && length <= pem->limit - pem->length)
        buffer_append(pem, bytes, length);
}

static void append_big_endian(struct buffer *buffer, uint64_t value, size_t width) {
    while (width-- > 0)
        buffer_append_integer(buffer, (uint8_t)(value >> 8 * width), 1);
}

static void append_counted(struct buffer *buffer, const void *bytes, size_t length, size_t width) {
    append_big_endian(buffer, length, width);
    buffer_append(buffer, bytes, length);
}

static void append_checksum(struct buffer *store, size_t start) {
    uint8_t checksum[SHA_DIGEST_LENGTH];
    AUTO(EVP_MD_CTX_free) EVP_MD_CTX *context = EVP_MD_CTX_new();
    require(context && EVP_DigestInit_ex(context, EVP_sha1(), NULL) &&
            EVP_DigestUpdate(context, checksum_prefix, sizeof checksum_prefix - 1) &&
            EVP_DigestUpdate(context, buffer_text(store) + start, store->length - start) &&
            EVP_DigestFinal_ex(context, checksum, NULL));
    buffer_append(store, checksum, sizeof checksum);
}

void roots_to_java_store(const char *pem, struct buffer *store) {
    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(pem, -1);
    AUTO(pem_block_clear) struct pem_block block = {0};
    AUTO(buffer_clear) struct buffer entries = BUFFER_WITH_LIMIT(store->limit);
    size_t count = 0;
    while (next_certificate(input, &block)) {
        AUTO_FREE char *alias = text_format("root-%zu", ++count);
        append_big_endian(&entries, JAVA_TRUSTED_CERTIFICATE, 4);
        append_counted(&entries, alias, strlen(alias), 2);
        append_big_endian(&entries, 0, 8); /* when it was added */
        append_counted(&entries, "X.509", strlen("X.509"), 2);
        append_counted(&entries, block.data, (size_t)block.length, 4);
    }

    size_t start = store->length;
    append_big_endian(store, JAVA_MAGIC, 4);
    append_big_endian(store, JAVA_VERSION, 4);
    append_big_endian(store, count, 4);
    buffer_append(store, buffer_text(&entries), entries.length);
    append_checksum(store, start);
    store->failed |= entries.failed;
}
