#include "api/admin/admin.h"

const struct route admin_node_routes[] = {
    {0},
};
