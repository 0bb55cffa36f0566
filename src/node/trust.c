#include "node/trust.h"

#include "base/text.h"
#include "secret/nss_store.h"
#include "secret/roots.h"
#include "vmm/vm.h"

#define TRUST_PATIENCE (30 * SECOND)

static int tell(struct call *call, const struct message *request, struct error *error) {
    struct error cause;
    int result = call_ask(call, request, deadline_in_scaled(TRUST_PATIENCE), &cause);

    /* Callers act on the code, so the guest does not get to choose it. */
    if (result < 0)
        return error_set(error, ERROR_UNAVAILABLE, "giving the guest the authority to trust: %s",
                         cause.message);
    return 0;
}

int guest_trust(const char *vm, const struct authority *authority, struct error *error) {
    const struct authority_identity *identity = authority_identity(authority);
    AUTO(buffer_clear) struct buffer roots = BUFFER_WITH_LIMIT(WIRE_ROOTS_MAX);
    AUTO(buffer_clear) struct buffer java_store = BUFFER_WITH_LIMIT(WIRE_JAVA_STORE_MAX);
    buffer_append_text(&roots, identity->certificate);
    roots_read_hosts(&roots);
    roots_to_java_store(buffer_text(&roots), &java_store);

    struct message request = {
        MESSAGE_TRUST,
        .trust = {identity->certificate,
                  identity->subject_hash,
                  buffer_text(&roots),
                  {java_store.data, java_store.length}},
    };
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(vm_connect(vm, &call, error));
    TRY(tell(&call, &request, error));

    AUTO(buffer_clear) struct buffer nss_store = BUFFER_WITH_LIMIT(WIRE_NSS_STORE_MAX);
    TRY(nss_store_make(identity->certificate, &nss_store, error));
    request =
        (struct message){MESSAGE_NSS_TRUST, .nss_trust = {{nss_store.data, nss_store.length}}};
    return tell(&call, &request, error);
}
