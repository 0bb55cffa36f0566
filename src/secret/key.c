#include "secret/key.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/user_text.h"
#include "secret/openssl.h"

#define KEY_FILE_SIZE_MAX (16 * KIB)

/* What is sealed is a nonce, a tag and the ciphertext, in that order. */
#define NONCE_SIZE 12
#define TAG_SIZE 16
#define HEADER_SIZE (NONCE_SIZE + TAG_SIZE)
#define SEALED_SIZE_MAX (64 * KIB)

DEFINE_AUTO_POINTER(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

int key_file_settle(const char *data_directory, const char *name, struct secret (*make)(void),
                    struct secret *ret_content, struct error *error) {
    AUTO_FREE char *path = text_format("%s/" KEYS_FOLDER, data_directory);
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, path, 0700, error));

    /* A link whose target is away, such as an unmounted volume, must not be replaced. */
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT) {
        AUTO(secret_clear) struct secret made = make();
        TRY(file_replace(folder, name, made.text, strlen(made.text), 0600, FILE_DURABLE, error));
    }

    if (fstatat(folder, name, &status, 0) < 0)
        return error_system(error, "cannot read %s/%s", path, name);
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return error_set(error, ERROR_FORBIDDEN,
                         "%s/%s is open to other users; run \"chmod 600\" on it", path, name);

    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(KEY_FILE_SIZE_MAX);
    TRY(file_read(folder, name, &content, error));
    ret_content->text = (char *)TAKE_POINTER(content.data) ?: text_duplicate("");
    return 0;
}

static struct secret make_key(void) {
    AUTO(key_clear) struct key key;
    random_fill(key.bytes, sizeof key.bytes);
    struct secret text = {NEW_ARRAY(char, 2 * sizeof key.bytes + 1)};
    hex_encode(key.bytes, sizeof key.bytes, text.text);
    return text;
}

static bool parse_key(char *text, struct key *ret_key) {
    const char *digits = user_text_trim(text);
    size_t length = 2 * sizeof ret_key->bytes;
    return strlen(digits) == length && strspn(digits, "0123456789abcdefABCDEF") == length &&
           OPENSSL_hexstr2buf_ex(ret_key->bytes, sizeof ret_key->bytes, NULL, digits, '\0');
}

int key_open(const char *data_directory, struct key *ret_key, struct error *error) {
    AUTO(secret_clear) struct secret content = {0};
    TRY(key_file_settle(data_directory, INSTALLATION_KEY_FILE, make_key, &content, error));
    if (!parse_key(content.text, ret_key))
        return error_set(error, ERROR_INVALID,
                         "%s/" KEYS_FOLDER "/" INSTALLATION_KEY_FILE
                         " is damaged; restore it from a backup",
                         data_directory);
    return 0;
}

int key_read(const char *path, struct key *ret_key, struct error *error) {
    struct stat status;
    if (stat(path, &status) < 0)
        return error_system(error, "cannot read the key file %s", path);
    if (S_ISREG(status.st_mode) && (status.st_mode & S_IRWXO))
        return error_set(error, ERROR_FORBIDDEN,
                         "the key file %s is open to all users; run \"chmod 600\" on it, or mount "
                         "it with the mode 0400 or 0440",
                         path);

    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KEY_FILE_SIZE_MAX);
    TRY(file_read(AT_FDCWD, path, &bytes, error));
    TRY(user_text_decode(path, &bytes, error));
    AUTO(secret_clear) struct secret content = {(char *)TAKE_POINTER(bytes.data)};
    if (!content.text || !parse_key(content.text, ret_key))
        return error_set(error, ERROR_INVALID,
                         "the key file %s must hold 64 hex digits; make one with \"openssl rand "
                         "-hex 32\"",
                         path);
    return 0;
}

struct key key_derive(const struct key *key, const char *purpose) {
    struct key derived;
    require(HMAC(EVP_sha256(), key->bytes, sizeof key->bytes, (const uint8_t *)purpose,
                 strlen(purpose), derived.bytes, NULL) != NULL);
    return derived;
}

struct digest key_sign(const struct key *key, const char *text) {
    struct key code = key_derive(key, text);
    struct digest digest;
    hex_encode(code.bytes, sizeof code.bytes, digest.text);
    return digest;
}

/* Encrypting fills in the header's tag, and decrypting fails unless that fits. */
static bool transform(const struct key *key, const char *owner, bool encrypts,
                      uint8_t header[HEADER_SIZE], const void *input, size_t length,
                      uint8_t *ret_output) {
    uint8_t *tag = header + NONCE_SIZE;
    int written = 0;
    AUTO(EVP_CIPHER_CTX_free) EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    require(cipher &&
            EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key->bytes, header, encrypts) &&
            EVP_CipherUpdate(cipher, NULL, &written, (const uint8_t *)owner, (int)strlen(owner)) &&
            EVP_CipherUpdate(cipher, ret_output, &written, input, (int)length));

    return (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag) > 0) &&
           EVP_CipherFinal_ex(cipher, ret_output + length, &written) &&
           (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag) > 0);
}

char *key_seal(const struct key *key, const char *owner, const char *text) {
    size_t length = strlen(text);
    AUTO_FREE uint8_t *sealed = NEW_ARRAY(uint8_t, HEADER_SIZE + length);
    random_fill(sealed, NONCE_SIZE);
    require(transform(key, owner, true, sealed, text, length, sealed + HEADER_SIZE));

    struct buffer encoded = BUFFER_WITH_LIMIT(2 * (HEADER_SIZE + length));
    base64_encode(&encoded, sealed, HEADER_SIZE + length);
    return (char *)encoded.data;
}

bool key_unseal(const struct key *key, const char *owner, const char *sealed,
                struct secret *ret_secret) {
    AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(SEALED_SIZE_MAX);
    if (!base64_decode(&bytes, sealed, strlen(sealed)) || bytes.length < HEADER_SIZE)
        return false;

    size_t length = bytes.length - HEADER_SIZE;
    AUTO(secret_clear) struct secret opened = {NEW_ARRAY(char, length + 1)};
    if (!transform(key, owner, false, bytes.data, bytes.data + HEADER_SIZE, length,
                   (uint8_t *)opened.text))
        return false;
    *ret_secret = TAKE_STRUCT(opened);
    return true;
}

void key_clear(struct key *key) {
    explicit_bzero(key, sizeof *key);
}
