/* What a load balancer or a supervisor asks, with no token. */
#pragma once

#include "api/router.h"

/* 200 "ok" as long as the server answers at all. */
route_handler health_report_alive;

/* 200 "ok" once a create would work; otherwise 503 with "starting" or "draining". */
route_handler health_report_ready;
