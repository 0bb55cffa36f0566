/* The file "archived", which says that its folder is exactly some item of the archive.
 *
 * A sandbox's, a snapshot's and a volume's folder may have one, and releases/DIGEST/ holds nothing
 * else. Its time is when that was last stored or asked for. */
#pragma once

#include "base/error.h"
#include "model/archive_item.h"

/* The folder's content must be on stable storage first. */
int mark_write(const char *folder, const struct archive_item *item, struct error *error);

/* Gives the item's id, organisation and name. False if there is no mark. */
bool mark_read(const char *folder, struct archive_item *ret_item);

/* Whether it is that item's. If so, it counts as used now. */
bool mark_confirm(const char *folder, const struct archive_item *item);
void mark_touch(const char *folder);

/* On the wall clock. INT64_MAX if there is no mark. */
int64_t mark_used_at(const char *folder);

/* Durably. This comes before anything changes the folder. */
int mark_drop(const char *folder, struct error *error);
