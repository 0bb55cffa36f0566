/* Volumes. A sandbox has its volumes from its create until it is deleted, whatever its state, and
 * a volume has one sandbox that writes it or any number that read it. What would break that rule is
 * ERROR_CONFLICT with the reason VOLUME_IN_USE_REASON. */
#pragma once

#include "base/name_lock.h"
#include "control/control.h"

/* `name` and `idempotency` may be NULL. A name that is taken is ERROR_CONFLICT. */
int control_create_volume(struct control *control, const char *name, int64_t size_gib,
                          const struct idempotency *idempotency,
                          struct volume_operation *ret_operation, struct error *error);

/* For one that no sandbox has. `idempotency` may be NULL. */
int control_delete_volume(struct control *control, const struct volume_id *id,
                          const struct idempotency *idempotency,
                          struct volume_operation *ret_operation, struct error *error);

int control_get_volume(struct control *control, const struct volume_id *id,
                       struct volume *ret_volume, struct error *error);

/* Oldest first, from just after `after`, which may be NULL. */
int control_list_volumes(struct control *control, const struct volume_id *after, size_t limit,
                         struct volume_page *ret_page, struct error *error);

/* Returns whether there is one. */
int control_find_volume_operation(struct control *control, const struct operation_id *id,
                                  struct volume_operation *ret_operation, struct error *error);

/* ---- For this folder ---- */

/* Inside the transaction that adds a sandbox: finds or makes the volumes that it asks for. */
int volumes_claim(struct control *control, const struct sandbox_request *request,
                  struct volume_mounts *ret_mounts, struct error *error);

/* ERROR_PRECONDITION for an operation that would part a guest's cache from its volume. */
int volumes_check_operation(const struct sandbox *sandbox, enum operation_kind kind,
                            struct error *error);

/* For whoever starts or ends a guest that has the volume. ERROR_CONFLICT after a long wait. */
int volume_lock(struct control *control, const struct volume_id *id, struct name_lock **ret_lock,
                struct error *error);

/* Before the sandbox is given a new guest. */
int volumes_prepare(struct control *control, const struct sandbox *sandbox, struct error *error);

/* Removes those that were deleted, or went with their sandboxes. */
int volumes_sweep(struct control *control, struct error *error);

/* Yields the error for a volume that has holders. `action` completes "cannot ...". */
int volume_in_use(const struct volume *volume, const char *action, struct error *error);
