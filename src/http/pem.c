#include "http/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/file.h"
#include "base/text.h"
#include "base/user_text.h"

DEFINE_AUTO_POINTER(BIO, BIO_free)
DEFINE_AUTO_POINTER(X509, X509_free)

/* In place, so that no copy of a key is left behind. Empty lines go too. */
static void tidy_lines(struct buffer *pem) {
    char *text = (char *)pem->data;
    size_t kept = 0;
    for (char *rest = text; rest;) {
        const char *line = user_text_trim(strsep(&rest, "\r\n"));
        bool ends_a_line = rest && *line;
        while (*line)
            text[kept++] = *line++;
        if (ends_a_line)
            text[kept++] = '\n';
    }
    if (text)
        explicit_bzero(text + kept, pem->length - kept);
    pem->length = kept;
}

int pem_read(const char *path, struct buffer *ret_pem, struct error *error) {
    ret_pem->limit = PEM_SIZE_MAX;
    TRY(file_read(AT_FDCWD, path, ret_pem, error));

    /* A sequence with a length of two bytes, as every certificate is. */
    if (text_after(buffer_text(ret_pem), "\x30\x82"))
        return error_set(error, ERROR_INVALID,
                         "%s is in DER or PKCS #12, not PEM; convert it with \"openssl x509\", "
                         "\"openssl pkey\" or \"openssl pkcs12\"",
                         path);
    TRY(user_text_decode(path, ret_pem, error));
    tidy_lines(ret_pem);
    return 0;
}

int pem_read_certificates(const char *path, struct buffer *ret_pem, struct error *error) {
    TRY(pem_read(path, ret_pem, error));

    /* OpenSSL passes over a block whose first line is not a line of its own. */
    size_t begun = 0;
    for (const char *at = buffer_text(ret_pem); (at = strstr(at, "-----BEGIN ")); at++)
        begun += text_after(at, "-----BEGIN CERTIFICATE") ||
                 text_after(at, "-----BEGIN TRUSTED CERTIFICATE");
    if (begun == 0)
        return error_set(error, ERROR_INVALID, "%s holds no certificate in PEM", path);

    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(ret_pem->data, (int)ret_pem->length);
    for (size_t number = 1; number <= begun; number++) {
        AUTO(X509_free) X509 *certificate = PEM_read_bio_X509_AUX(input, NULL, NULL, "");
        ERR_clear_error();
        if (!certificate)
            return error_set(error, ERROR_INVALID,
                             "a certificate in %s is damaged or cut short, or its BEGIN or END "
                             "does not have a line to itself",
                             path);
    }
    return 0;
}
