/* Making the guest's programs trust the installation's certificate authority.
 *
 * The system's store is changed as its own tools would change it, so they keep the authority when
 * they run again. Programs that bring their own roots are pointed at it by variables. An image may
 * lack any of these places, or have something odd in them: that is logged, and the rest go on. */
#pragma once

#include "agent/channel.h"

/* For TRUST, which comes once after a boot. */
int trust_install(struct channel *channel, const struct message *request, struct error *error);

/* Adds the variables, once there is something for them to name. */
void trust_add_variables(struct text_list *environment);
