/* The database is one SQLite table of PKCS #11 objects, with a column for each attribute that is
 * named for its number. Integers are big-endian blobs. */
#include "secret/nss_store.h"

#include <sqlite3.h>

#include "secret/openssl.h"

DEFINE_AUTO_POINTER(X509, X509_free)
DEFINE_AUTO_POINTER(sqlite3, sqlite3_close)
DEFINE_AUTO_POINTER(sqlite3_stmt, sqlite3_finalize)

/* NSS reads several attributes in one query, which fails if any of them has no column. */
static const char schema[] =
    "PRAGMA page_size = 1024;"
    "CREATE TABLE nssPublic (id PRIMARY KEY, a0, a1, a2, a3, a10, a11, a12, a80, a81, a82, a83,"
    " a84, a85, a86, a87, a88, a89, a8a, a8b, a90, a100, a101, a102, a170, ace534351, ace534352,"
    " ace534353, ace534354, ace534355, ace534356, ace534357, ace534358, ace536351, ace536352,"
    " ace536353, ace536354, ace536355, ace536356, ace536357, ace536358, ace536359, ace53635a,"
    " ace53635b, ace53635c, ace53635d, ace53635e, ace53635f, ace536360, ace5363b4, ace5363b5)";

/* A certificate and a trust record, each with its class, token, private, modifiable, label, issuer
 * and serial number. Then the one has its type, encoding and subject. The other has the hashes of
 * that encoding, "trusted delegator" for servers, and "must verify" for the other three uses. */
static const char objects[] =
    "INSERT INTO nssPublic (id, a0, a1, a2, a170, a3, a81, a82, a80, a11, a101,"
    " ace5363b4, ace5363b5, ace536358, ace536359, ace53635a, ace53635b, ace536360) VALUES"
    " (1, x'00000001', x'01', x'00', x'00', CAST('Berth' AS BLOB), ?1, ?2, x'00000000', ?3, ?1,"
    "  NULL, NULL, NULL, NULL, NULL, NULL, NULL),"
    " (2, x'ce534353', x'01', x'00', x'00', CAST('Berth' AS BLOB), ?1, ?2, NULL, NULL, NULL,"
    "  ?4, ?5, x'ce534352', x'ce534353', x'ce534353', x'ce534353', x'00')";

static void free_encoding(void *bytes) {
    OPENSSL_free(bytes);
}

/* Takes over *bytes, which is read once an i2d function has given `length`. */
static void bind_encoding(sqlite3_stmt *insert, int place, uint8_t **bytes, int length) {
    require(length > 0);
    sqlite3_bind_blob(insert, place, TAKE_POINTER(*bytes), length, free_encoding);
}

static void bind_hash(sqlite3_stmt *insert, int place, const X509 *root, const EVP_MD *kind) {
    uint8_t hash[EVP_MAX_MD_SIZE];
    unsigned length = 0;

    /* A host may forbid MD5, which NSS does without. */
    if (X509_digest(root, kind, hash, &length))
        sqlite3_bind_blob(insert, place, hash, (int)length, SQLITE_TRANSIENT);
}

/* A root is its own issuer. */
static bool insert_objects(sqlite3 *database, const X509 *root) {
    AUTO(sqlite3_finalize) sqlite3_stmt *insert = NULL;
    if (sqlite3_prepare_v2(database, objects, -1, &insert, NULL) != SQLITE_OK)
        return false;

    uint8_t *bytes = NULL;
    bind_encoding(insert, 1, &bytes, i2d_X509_NAME(X509_get_subject_name(root), &bytes));
    bind_encoding(insert, 2, &bytes, i2d_ASN1_INTEGER(X509_get0_serialNumber(root), &bytes));
    bind_encoding(insert, 3, &bytes, i2d_X509(root, &bytes));
    bind_hash(insert, 4, root, EVP_sha1());
    bind_hash(insert, 5, root, EVP_md5());
    return sqlite3_step(insert) == SQLITE_DONE;
}

int nss_store_make(const char *certificate, struct buffer *store, struct error *error) {
    AUTO(BIO_free) BIO *input = BIO_new_mem_buf(certificate, -1);
    AUTO(X509_free) X509 *root = PEM_read_bio_X509(input, NULL, NULL, NULL);
    if (!root)
        return error_set(error, ERROR_INVALID, "the authority's certificate is not PEM");

    AUTO(sqlite3_close) sqlite3 *database = NULL;
    sqlite3_int64 size = 0;
    uint8_t *image = NULL;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_exec(database, schema, NULL, NULL, NULL) != SQLITE_OK ||
        !insert_objects(database, root) || !(image = sqlite3_serialize(database, "main", &size, 0)))
        return error_set(error, ERROR_INTERNAL, "cannot make a database for NSS: %s",
                         sqlite3_errmsg(database));

    buffer_append(store, image, (size_t)size);
    sqlite3_free(image);
    return 0;
}
