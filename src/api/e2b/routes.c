#include "api/e2b/routes.h"

#define STREAMED ROUTE_STREAMS_BODY

#define SANDBOX "/sandboxes/{sandboxID}"

/* clang-format off */
const struct route e2b_control_routes[] = {
    /* Sandboxes */

    /* Networks and secrets */

    /* Templates */

    /* Volumes */

    {0},
};

const struct route e2b_envd_routes[] = {
    /* Processes */

    /* Files */

    {0},
};
/* clang-format on */
