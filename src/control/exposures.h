/* Who may reach a sandbox's ports. No function here needs the sandbox to run, or counts as a use.
 */
#pragma once

#include "control/control.h"
#include "model/exposure.h"

enum port_access {
    PORT_CLOSED,
    PORT_PRIVATE,
    PORT_PUBLIC,
};

/* Durably. Connections that are no longer admitted are cut. A replay changes nothing, and gives the
 * exposure as it is now. `idempotency` may be NULL. */
int control_expose_port(struct control *control, const struct sandbox_id *id, uint16_t port,
                        enum port_access access, const struct idempotency *idempotency,
                        struct exposure *ret_exposure, struct error *error);

/* For a new sandbox: makes all its ports public but one. Neither this nor the next changes
 * one that has been published already, or fails for one that is gone. */
int control_publish_ports(struct control *control, const struct sandbox_id *id,
                          uint16_t private_port, struct error *error);

/* Gives a new sandbox the exposures of one whose ports were published. If they were not, it gets
 * none. */
int control_inherit_exposures(struct control *control, const struct sandbox_id *child,
                              const struct sandbox_id *parent, struct error *error);

int control_list_exposures(struct control *control, const struct sandbox_id *id,
                           struct exposure_list *ret_list, struct error *error);
