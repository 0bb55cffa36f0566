/* Where on the data plane a public port is. */
#pragma once

#include "api/space/space.h"
#include "model/id.h"

#define PUBLIC_PORTS_PATH "/ports/"

/* ERROR_INVALID unless `domain` can have names under it. */
int port_urls_check_domain(const char *domain, struct error *error);

/* The domain under which ports have host names. */
const char *port_urls_domain(const struct space *space);

/* Whether clients reach the data plane over HTTPS. */
bool port_urls_are_secure(const struct space *space);

/* The path that a proxy in front of the data plane takes off; "" if there is none. */
const char *port_urls_outer_path(const struct space *space);

/* Relative, unless the data plane has a public URL. */
char *port_url_by_path(const struct space *space, const struct sandbox_id *id, uint16_t port);

/* NULL if the data plane has a public URL but no domain for ports was named. */
char *port_url_by_host(const struct space *space, const struct sandbox_id *id, uint16_t port);
