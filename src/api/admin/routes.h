/* The routes under /admin/api/v1, and their handlers. They take the management token. */
#pragma once

#include "api/router.h"

extern const struct route admin_routes[];
