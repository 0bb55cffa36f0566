/* The certificate authorities against which origins are verified: the host's, and SSL_CERT_FILE's.
 *
 * Parsing a whole bundle would cost each sandbox a tenth of a second and megabytes. So it is only
 * decoded from base64, and a certificate is parsed when a chain asks for its name. */
#pragma once

#include <openssl/x509.h>
#include <stdbool.h>

/* Call it once. A file that is missing adds nothing. */
bool trust_load(X509_STORE *store);
