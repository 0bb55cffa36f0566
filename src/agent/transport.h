/* The byte stream to the keeper: a virtio-serial port, or the host's latest vsock connection.
 *
 * Neither ever fails for good. While the host is away, nothing is read and nothing can be written.
 * Readiness is reported on edges only, since a port without a host would otherwise report its
 * hang-up without end: so read, and write what there is to write, until the result is 0. */
#pragma once

#include "base/error.h"

struct transport_callbacks {
    void (*on_readable)(void); /* room to write only ends the loop's sleep */
    void (*on_replaced)(void); /* a new stream begins; what is left of the old one is void */
};

/* `kind` is "serial" or "vsock". */
int transport_open(const char *kind, struct transport_callbacks new_callbacks, struct error *error);

/* Each returns how many bytes it moved, without waiting. */
size_t transport_read(void *ret_bytes, size_t length);
size_t transport_write(const void *bytes, size_t length);
