/* Who may reach a sandbox's ports. Neither function needs the sandbox to run, or counts as a use.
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

int control_list_exposures(struct control *control, const struct sandbox_id *id,
                           struct exposure_list *ret_list, struct error *error);
