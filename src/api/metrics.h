/* /metrics, and the figures that are read when it is asked for. None is about one tenant. */
#pragma once

#include "api/router.h"

struct store;

/* Tenants reach the management listener too, and how busy the installation is is not theirs to
 * know. So there it takes a token of the managing organisation. */
route_handler metrics_report_to_operator;

/* For a worker's own listener, which serves nothing else. */
route_handler metrics_report;

/* Collectors for base/metrics.h. The second's context is a store. */
void metrics_collect_process(void *context);
void metrics_collect_store(void *store);
