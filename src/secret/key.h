/* The installation's key, which is kept in a file so that a copy of the database is not enough to
 * read a credential or to forge an audit record. Each use has a key of its own, derived from it. */
#pragma once

#include "base/crypto.h"
#include "model/credential.h"

/* In the data directory. */
#define KEYS_FOLDER "keys"
#define INSTALLATION_KEY_FILE "installation.key" /* in that */

struct key {
    uint8_t bytes[32];
};

/* Reads it, having made it durably if there was none. The caller holds the directory's lock. */
int key_open(const char *data_directory, struct key *ret_key, struct error *error);

/* Reads one that the operator made, such as with "openssl rand -hex 32". The file may be a link,
 * and open to its group, as a mounted secret is; but not to everyone. */
int key_read(const char *path, struct key *ret_key, struct error *error);

struct key key_derive(const struct key *key, const char *purpose);
struct digest key_sign(const struct key *key, const char *text);

/* AES-256-GCM, as base64. What was sealed for one `owner` does not open for another. */
char *key_seal(const struct key *key, const char *owner, const char *text);
bool key_unseal(const struct key *key, const char *owner, const char *sealed,
                struct secret *ret_secret);

void key_clear(struct key *key);
DEFINE_AUTO_VALUE(struct key, key_clear)

/* Reads a file of the keys' folder, first storing what `make` gives if there is none. A file that
 * other users can read is refused. */
int key_file_settle(const char *data_directory, const char *name, struct secret (*make)(void),
                    struct secret *ret_content, struct error *error);
