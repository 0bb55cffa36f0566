#include "store/notices.h"

int store_notify(struct store *store, const char *channel, const char *payload,
                 struct error *error) {
    (void)store, (void)channel, (void)payload, (void)error;
    return 0;
}

int store_listen(struct store *store, const char *const *channels,
                 void (*hear)(void *context, const char *channel, const char *payload),
                 void *context, struct store_listener **ret_listener, struct error *error) {
    (void)store, (void)channels, (void)hear, (void)context, (void)error;
    *ret_listener = NULL;
    return 0;
}

void store_listener_free(struct store_listener *listener) {
    (void)listener;
}
