/* The two tokens that E2B's API gives each sandbox. No route of any API may pass them to a guest.
 */
#pragma once

#include "control/control.h"

enum e2b_token_kind {
    E2B_ENVD_TOKEN,
    E2B_TRAFFIC_TOKEN,
};

/* They are given out again and again, so they are derived and not stored. */
struct digest e2b_token(struct control *control, enum e2b_token_kind kind,
                        const struct sandbox_id *id);
