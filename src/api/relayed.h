/* What a replica tells a worker with each request that it relays: on which plane it came, its id,
 * and where the replica's clients find the data plane. The headers that say so are taken out of
 * every request on arrival, so that no client can forge them and no guest sees them. */
#pragma once

#include "api/site.h"
#include "api/space/errors.h"

#define RELAYED_HEADER_PREFIX "Berth-Relay-"
#define RELAYED_PLANE_HEADER RELAYED_HEADER_PREFIX "Plane" /* "management" or "data" */

/* Adds them to `headers`, for an http_upstream. */
void relayed_add_headers(struct text_list *headers, const struct http_exchange *exchange,
                         enum plane plane, const struct site *site);

/* Its texts are the request's. */
struct relayed {
    enum plane plane;
    const char *request_id; /* may be NULL */
    const char *site;       /* for site_init_described() */
};

/* False if the request does not say. */
bool relayed_read(const struct http_request *request, struct relayed *ret_relayed);
