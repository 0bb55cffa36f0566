/* Where a pull may connect: by HTTPS, to whatever a sandbox could be allowed to reach. Only the
 * hosts that the operator names as local may be on loopback, on this host or in a private range
 * that is not opened, and only they may speak plain HTTP. */
#pragma once

#include "base/text_list.h"
#include "model/egress.h"

/* All is borrowed. */
struct registry_access {
    struct egress_settings egress;
    struct text_list local;     /* each "HOST[:PORT]", or "http://HOST[:PORT]" for plain HTTP */
    const char *authority_file; /* certificates to trust besides the host's; may be NULL */
};
