/* Where a pull may connect: by HTTPS, to whatever a sandbox could be allowed to reach. Only the
 * hosts that the operator names as local may be on loopback, on this host or in a private range
 * that is not opened, and only they may speak plain HTTP. */
#pragma once

#include "base/text_list.h"
#include "model/egress.h"

/* All is borrowed. */
struct registry_access {
    struct egress_settings egress;
    struct text_list local;        /* each "HOST[:PORT]", or "http://HOST[:PORT]" for plain HTTP */
    const char *authority_file;    /* certificates to trust besides the host's; may be NULL */
    struct egress_ceiling ceiling; /* of the organisation that pulls */
};

/* Whether it is fit to be an item of `local`. */
bool registry_access_accepts(const char *item);

/* "https://HOST[:PORT]", or "http://" if the operator said so. `registry` is a reference's. */
char *registry_access_base_url(const struct registry_access *access, const char *registry);

/* Where one request goes. */
struct registry_target {
    char *url;
    char *origin; /* "SCHEME://HOST:PORT" */
    char *host;
    uint16_t port;
    bool is_local;
};

/* Reads `location`, which may be relative to `base` if that is not NULL, and judges all of it that
 * can be judged before a lookup. `ret_target` starts zeroed, and needs clearing either way. */
int registry_access_check_url(const struct registry_access *access, const char *base,
                              const char *location, struct registry_target *ret_target,
                              struct error *error);

/* Judges one of the target's addresses. */
int registry_access_check_address(const struct registry_access *access,
                                  const struct registry_target *target,
                                  const struct address *address, struct error *error);

/* Whether the target is reached through the operator's proxy. `address` may be NULL. */
bool registry_access_is_proxied(const struct registry_access *access,
                                const struct registry_target *target,
                                const struct address *address);

void registry_target_clear(struct registry_target *target);
DEFINE_AUTO_VALUE(struct registry_target, registry_target_clear)
