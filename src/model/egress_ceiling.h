/* An egress ceiling: the most that an organisation's sandboxes may reach, whatever their policies
 * and profiles allow. It never allows anything by itself. egress.h applies it. */
#pragma once

#include "model/destination.h"

/* With a policy and its secrets, it must fit in one message to a gateway. */
#define EGRESS_CEILING_SIZE_MAX (32 * KIB)

/* Zeroed, there is none. */
struct egress_ceiling {
    bool exists;
    bool allows_public;            /* every name, and every public address */
    struct destination_list allow; /* a private address needs an address rule here */
    struct destination_list deny;
};

/* A place without a value is none. `ret_ceiling` needs clearing either way. */
int egress_ceiling_from_json(const struct place *object, struct egress_ceiling *ret_ceiling,
                             struct error *error);

/* NULL for none. */
json_t *egress_ceiling_to_json(const struct egress_ceiling *ceiling);

void egress_ceiling_clear(struct egress_ceiling *ceiling);
DEFINE_AUTO_VALUE(struct egress_ceiling, egress_ceiling_clear)
