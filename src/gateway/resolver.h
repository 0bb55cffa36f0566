/* Looks names up as the host is configured to, over c-ares. A name is asked for exactly as it is,
 * never with a search domain, and nothing is cached. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "model/address.h"

#define RESOLVED_MAX 16

struct resolved {
    struct address addresses[RESOLVED_MAX]; /* IPv4 first */
    size_t count;                           /* at least 1 */
};

int resolver_look_up(const char *name, struct deadline deadline, struct resolved *ret_resolved,
                     struct error *error);
