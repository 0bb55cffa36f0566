/* TLS sessions with origins, kept so that the next connection need not verify a chain again. Any
 * thread may call these.
 *
 * A session is only ever offered to the name, address and port that it was verified for, and for a
 * short time after that verification. It is never shown to the guest. */
#pragma once

#include <openssl/ssl.h>

#include "gateway/route.h"

/* Has the clients of `context` keep their sessions here. */
void sessions_collect(SSL_CTX *context);

/* Call it before the handshake. `route` must last as long as `tls`. */
void sessions_offer(SSL *tls, const struct route *route);
