/* Makes the certificates that the guest is shown, under the intermediate that the server gave. It
 * may be used by many threads, and parses nothing until the first is needed. */
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"
#include "model/host_name.h"

/* Both are PEM, and are copied. */
struct issuer *issuer_new(const char *certificate, const char *key);
void issuer_free(struct issuer *issuer);

/* Gives `tls` a certificate for that one name, with its key and the intermediate. */
int issuer_certify(struct issuer *issuer, const struct host_name *name, SSL *tls,
                   struct error *error);
