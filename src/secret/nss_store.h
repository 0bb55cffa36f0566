/* The authority's certificate as a database of NSS, which is where Chromium looks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends a cert9.db that trusts this one certificate, which is PEM, to vouch for servers. It is
 * for use without a key database, since its trust record is not signed. */
int nss_store_make(const char *certificate, struct buffer *store, struct error *error);
