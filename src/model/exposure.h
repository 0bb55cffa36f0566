/* An exposure: who may reach one TCP port of a sandbox. */
#pragma once

#include "model/id.h"

#define EXPOSURES_MAX 256 /* of one sandbox, closed ones included */

struct exposure {
    uint16_t port;
    bool open;   /* if not, nobody may */
    bool public; /* if so, and while it is open, no token is needed */
    int64_t created_at;
    int64_t updated_at;
};

/* The exposure with this number says whether the ports that have none are public. */
#define EXPOSURE_OTHER_PORTS 0

/* What otherwise holds for a port that was never opened or closed. */
#define EXPOSURE_DEFAULT(number) ((struct exposure){.port = (number), .open = true})

struct exposure_list {
    struct exposure items[EXPOSURES_MAX];
    size_t count;
    bool others_are_public;
};

/* An anonymous caller gets the same ERROR_NOT_FOUND whatever the cause. One with a session gets
 * ERROR_CONFLICT, with the `reason` "port_not_open". */
int exposure_admit(const struct exposure *exposure, bool anonymous, struct error *error);

int port_check(const char *field, int64_t number, uint16_t *ret_port, struct error *error);
int port_parse(const char *text, uint16_t *ret_port, struct error *error);

/* A port's host name: "8000-sbx-UUID.DOMAIN". The id's underscore is written as a hyphen, since
 * certificates allow none. */
char *port_host_format(const struct sandbox_id *id, uint16_t port, const char *domain);

/* `host` is a Host header: in any case, and perhaps with a port. The id may have its underscore. */
bool port_host_parse(const char *host, const char *domain, struct sandbox_id *ret_id,
                     uint16_t *ret_port);
