#include "wire/nss_trust.h"

DEFINE_SHARED_SCHEMA(nss_trust_schema, struct wire_nss_trust,
                     FIELD(struct wire_nss_trust, store, BYTES, 1, WIRE_NSS_STORE_MAX));
