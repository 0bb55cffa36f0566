#include "api/admin/admin.h"

const struct route admin_tenancy_routes[] = {
    {0},
};
