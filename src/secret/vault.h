/* The values of credential references. Any thread may call.
 *
 * A local value is in the store, sealed under the installation's key. A value from AWS is only ever
 * in memory: it is read when first needed, and again at intervals while a sandbox holds it. */
#pragma once

#include "secret/key.h"
#include "store/credentials.h"

struct vault;

struct vault_settings {
    int64_t refresh_interval;

    /* Called on the vault's thread when a value from AWS has changed, come or gone. */
    void (*on_change)(void *context, const struct credential_id *id);
    void *context;
};

/* The store must outlive it. */
struct vault *vault_new(struct store *store, const struct key *installation_key,
                        const struct vault_settings *settings);

/* Between these two, values from AWS are kept fresh. */
int vault_start(struct vault *vault, struct error *error);
void vault_stop(struct vault *vault);

void vault_free(struct vault *vault);
DEFINE_AUTO_POINTER(struct vault, vault_free)

/* The form in which the store may keep a local value. */
char *vault_seal(const struct vault *vault, const struct credential_id *id, const char *value);

/* Stands for a value where requests are compared. Without the key, no guess can be tried on it. */
struct digest vault_fingerprint(const struct vault *vault, const char *value);

/* Gives a value that has passed credential_value_check(). It may wait for AWS, so call it outside
 * any transaction. While AWS cannot be reached the last value stands, but not once AWS refuses. */
int vault_resolve(struct vault *vault, const struct credential_id *id, struct secret *ret_value,
                  struct error *error);

/* Fills in its `failure`. */
void vault_describe(struct vault *vault, struct credential *credential);
