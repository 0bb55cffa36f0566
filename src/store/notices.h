/* Notices between the processes that share a PostgreSQL store. They only say that the records are
 * worth a look: any may be missed. A channel is named by up to 63 bytes of any text. */
#pragma once

#include "store/store.h"

#define NOTICE_CHANNEL_MAX 63
#define NOTICE_PAYLOAD_MAX 7999

/* Inside a transaction it is delivered if and when that commits; outside, at once and with no
 * flush. The sender's own listeners hear it too. On SQLite this does nothing. */
int store_notify(struct store *store, const char *channel, const char *payload,
                 struct error *error);

struct store_listener;

/* Calls `hear` for each notice on `channels`, which end with NULL, from a thread with a connection
 * of its own. That is made again whenever it is lost or goes silent. Each time it has been made,
 * the first included, `hear` gets NULL for both channel and payload, as notices may have been
 * missed. On SQLite the listener is NULL and nothing is heard. */
int store_listen(struct store *store, const char *const *channels,
                 void (*hear)(void *context, const char *channel, const char *payload),
                 void *context, struct store_listener **ret_listener, struct error *error);

/* Waits for a call of `hear` that is under way. Must come before store_free(). */
void store_listener_free(struct store_listener *listener);
DEFINE_AUTO_POINTER(struct store_listener, store_listener_free)
