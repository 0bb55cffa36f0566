/* Porters: guests that each hold one volume while its content is asked for. They live in drafts/,
 * so the next server ends any that a dead one left. Only one thread at a time may call these for a
 * given volume. */
#pragma once

#include "node/internal.h"
#include "wire/stream.h"

struct porter;

struct porters *porters_new(struct node *node);

/* Ends them all. None may be in use. */
void porters_free(struct porters *porters);

/* Both give one for use until its release. The first is NULL unless the volume has one, which can
 * write if `writable` is set. The second needs it to have none, and is ERROR_BUSY if too many
 * others stay in use. */
struct porter *porter_find(struct porters *porters, const struct volume_id *id, bool writable);
int porter_start(struct porters *porters, const struct volume_id *id, bool writable,
                 struct porter **ret_porter, struct error *error);

void porter_release(struct porter *porter);
DEFINE_AUTO_POINTER(struct porter, porter_release)

/* Its one mount is the volume. */
const struct home *porter_home(const struct porter *porter);

/* Takes over the use. */
struct guest_route porter_route(struct porter *porter);

/* Has the volume's porter, if any, end as soon as it is not in use. */
void porter_dismiss(struct porters *porters, const struct volume_id *id);

/* The same, and waits until its VM is no more; ERROR_CONFLICT if that takes long, and one that is
 * still in use then stays. */
int porter_end(struct porters *porters, const struct volume_id *id, struct error *error);
