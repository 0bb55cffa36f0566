/* Credential references, and the sandboxes that hold them. The rules of store.h apply. A value gets
 * here only sealed. */
#pragma once

#include "model/credential.h"
#include "store/store.h"

/* ERROR_CONFLICT if its name is taken. `sealed` is NULL unless it is local. */
int store_add_credential(struct store *store, const struct credential *credential,
                         const char *sealed, struct error *error);
int store_update_credential(struct store *store, const struct credential_id *id, const char *sealed,
                            struct error *error);
int store_remove_credential(struct store *store, const struct credential_id *id,
                            struct error *error);

/* `ret_sealed` may be NULL. */
int store_get_credential(struct store *store, const struct credential_id *id,
                         struct credential *ret_credential, char **ret_sealed, struct error *error);

/* Returns whether one has that name. Names and counts are those of scope_owner(). */
int store_find_credential(struct store *store, const char *name, struct credential *ret_credential,
                          struct error *error);

/* NULL stands for none. */
int store_get_credential_metadata(struct store *store, const struct credential_id *id,
                                  char **ret_metadata, struct error *error);
int store_set_credential_metadata(struct store *store, const struct credential_id *id,
                                  const char *metadata, struct error *error);

/* Both leave literals out. Newest first, from just after `after`, which may be NULL. */
int store_list_credentials(struct store *store, const struct credential_id *after, size_t limit,
                           struct credential_page *ret_page, struct error *error);
int store_count_credentials(struct store *store, struct error *error);

int store_count_literals(struct store *store, struct error *error);

/* For a reference to AWS: ERROR_FORBIDDEN unless its organisation may have that secret now. */
int store_check_aws_access(struct store *store, const struct credential_id *id,
                           struct error *error);

/* Outside a transaction: removes those that no sandbox, snapshot or template has a use for. */
int store_expire_literals(struct store *store, int64_t given_before, struct error *error);

/* Inside a transaction. Notes that the sandbox's policy names the reference, which then cannot be
 * deleted until the sandbox is, or lets go. ERROR_NOT_FOUND if there is no such reference. */
int store_attach_credential(struct store *store, const struct sandbox_id *sandbox,
                            const struct credential_id *id, struct error *error);
int store_detach_credentials(struct store *store, const struct sandbox_id *sandbox,
                             struct error *error);

int store_list_credential_holders(struct store *store, const struct credential_id *id,
                                  struct text_list *sandbox_ids, struct error *error);

/* Those of one provider that some sandbox holds. */
int store_list_held_credentials(struct store *store, enum credential_provider provider,
                                struct text_list *ids, struct error *error);
