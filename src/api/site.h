/* Where clients find the data plane. Only `origin` changes once it is made. */
#pragma once

#include "base/error.h"

struct site {
    char *public_url;     /* without a final slash; "" if there is none, and URLs are relative */
    char *port_domain;    /* NULL unless one was named */
    char *_Atomic origin; /* of the listener; NULL until it listens */
    bool has_tls;         /* whether the listener does */
};

/* `public_url` and `port_domain` may be NULL. */
int site_init(struct site *site, const char *public_url, const char *port_domain,
              struct error *error);
void site_clear(struct site *site);

/* One line from which a worker makes a site that gives the same URLs. It leaves out the listener's
 * address, which no URL has, so replicas with the same settings give the same line. */
char *site_describe(const struct site *site);
int site_init_described(struct site *site, const char *description, struct error *error);

/* The domain under which ports have host names. */
const char *site_domain(const struct site *site);

/* Whether clients reach the data plane over HTTPS. */
bool site_is_secure(const struct site *site);

/* The path that a proxy in front of the data plane takes off; "" if there is none. */
const char *site_outer_path(const struct site *site);

/* The domain with the port that clients connect to, allocated. NULL if the data plane has a public
 * URL but no domain for ports was named. */
char *site_port_authority(const struct site *site);
