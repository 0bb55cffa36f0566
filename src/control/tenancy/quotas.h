/* Holding organisations to their quotas. All but the last are called inside a transaction, in a
 * scope or outside any.
 *
 * What is asked for is put on record first, and then the whole is measured; a refusal undoes the
 * transaction. Since an operation counts from when it is accepted, none needs a second check when
 * it runs. A refusal is ERROR_QUOTA, with the detail `quota`. An organisation that is being deleted
 * is given nothing: that is ERROR_FORBIDDEN. */
#pragma once

#include "control/control.h"

/* For an operation that a client caused, once it and its change are in the store. What needs no
 * more than its sandbox has is admitted even over a quota. */
int quota_admit(struct control *control, const struct operation *operation, struct error *error);

/* For something to store: one that is on record with its size, or else one of unknown size, which
 * is admitted while there is any room. */
int quota_admit_stored(struct control *control, const struct organisation_id *organisation,
                       bool is_counted, struct error *error);

/* For what counts towards no quota. */
int quota_admit_other(struct control *control, const struct organisation_id *organisation,
                      struct error *error);

/* Outside any transaction, when an operation has changed a sandbox: if that has no VM, records what
 * its files take. A failure leaves the last figure. */
void quota_note_rest(struct control *control, const struct sandbox *sandbox);
