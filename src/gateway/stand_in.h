/* Stand-ins: the addresses that the guest is given for names. Any thread may call these.
 *
 * One is derived from its name, so it is the same in the next gateway, after a wake or a fork,
 * unless two names met at it. It is only ever a hint at the name that the guest means, for
 * protocols that do not say; the name is then judged like any other. */
#pragma once

#include "model/destination.h"

#define STAND_INS_KEPT 4096

/* Remembers the name, in place of the one that was asked for longest ago if there are too many. */
struct address stand_in_assign(const struct host_name *name);

bool stand_in_is(const struct address *address);

/* Looks among the remembered names. */
bool stand_in_find(const struct address *address, struct host_name *ret_name);

/* Looks among the exact names of a list, for an address that an earlier gateway gave out. */
bool stand_in_find_listed(const struct address *address, const struct destination_list *list,
                          struct host_name *ret_name);
