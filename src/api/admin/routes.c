#include "api/admin/routes.h"

const struct route admin_routes[] = {
    {0},
};
