#include "gateway/trust.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/memory.h"
#include "base/text.h"
#include "wire/guest_network.h"

DEFINE_AUTO_POINTER(BIO, BIO_free)
DEFINE_AUTO_POINTER(X509, X509_free)

static struct encoded {
    unsigned char *bytes;
    long length;
} *authorities;
static size_t authority_count;

static void read_bundle(const char *path) {
    AUTO(BIO_free) BIO *file = path ? BIO_new_file(path, "r") : NULL;
    struct encoded next;
    while (file && PEM_bytes_read_bio(&next.bytes, &next.length, NULL, PEM_STRING_X509_TRUSTED,
                                      file, NULL, "")) {
        authorities = memory_resize(authorities, authority_count + 1, sizeof *authorities);
        authorities[authority_count++] = next;
    }
    ERR_clear_error();
}

/* Adds every authority of that name to the store, which is asked first from then on. */
static int on_authority_wanted(X509_LOOKUP *lookup, X509_LOOKUP_TYPE type, const X509_NAME *name,
                               X509_OBJECT *ret_object) {
    const unsigned char *wanted = NULL;
    size_t length = 0;
    if (type != X509_LU_X509 || !X509_NAME_get0_der(name, &wanted, &length))
        return 0;

    X509_STORE *store = X509_LOOKUP_get_store(lookup);
    for (size_t i = 0; i < authority_count; i++) {
        const unsigned char *bytes = authorities[i].bytes;
        if (!memmem(bytes, (size_t)authorities[i].length, wanted, length))
            continue;
        AUTO(X509_free) X509 *certificate = d2i_X509_AUX(NULL, &bytes, authorities[i].length);
        if (certificate && X509_NAME_cmp(X509_get_subject_name(certificate), name) == 0)
            X509_STORE_add_cert(store, certificate);
    }

    X509_STORE_lock(store);
    X509 *found = X509_OBJECT_get0_X509(
        X509_OBJECT_retrieve_by_subject(X509_STORE_get0_objects(store), type, name));
    X509_STORE_unlock(store);
    if (!found || !X509_OBJECT_set1_X509(ret_object, found))
        return 0;

    /* The caller borrows the store's reference. */
    X509_free(found);
    return 1;
}

bool trust_load(X509_STORE *store) {
    read_bundle(GATEWAY_TRUST_STORE);
    read_bundle(getenv("SSL_CERT_FILE"));

    X509_LOOKUP_METHOD *method = X509_LOOKUP_meth_new("bundles");
    return method && X509_LOOKUP_meth_set_get_by_subject(method, on_authority_wanted) &&
           X509_STORE_add_lookup(store, method);
}
