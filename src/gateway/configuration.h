/* What the server last said: rules, secrets and the intermediate. A configuration never changes;
 * a new one replaces it. Hold one only briefly, so that an old one is soon freed. */
#pragma once

#include "base/text_list.h"
#include "gateway/issuer.h"
#include "gateway/protocol.h"
#include "model/egress.h"

struct configuration {
    struct egress_rules rules;
    struct issuer *issuer; /* NULL if no TLS is ended */

    /* Private. */
    struct text_list secret_ids;
    struct text_list secret_values;
    _Atomic unsigned references;
};

/* Makes it the current one, unless it is invalid. */
int configuration_replace(const struct gateway_configure *message, struct error *error);

/* A new reference. There is none before the first configuration_replace(). */
struct configuration *configuration_current(void);

void configuration_unref(struct configuration *configuration);
DEFINE_AUTO_POINTER(struct configuration, configuration_unref)

/* Declares a variable that holds the current configuration until the end of the block. */
#define CURRENT_CONFIGURATION(variable) \
    AUTO(configuration_unref) struct configuration *variable = configuration_current()

/* NULL if the server could not supply it. */
const char *configuration_find_secret(const struct configuration *configuration,
                                      const struct credential_id *id);
