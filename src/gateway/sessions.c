#include "gateway/sessions.h"

#include "base/text.h"
#include "base/thread.h"

#define SESSIONS_KEPT 16
#define VERIFICATION_LIFETIME (5 * MINUTE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry {
    char *origin;
    SSL_SESSION *session;
    struct deadline expiry;
} entries[SESSIONS_KEPT];
static size_t entries_made;

static char *describe_origin(const struct route *route) {
    return text_format("%s %s %u", route->name.text, address_format(&route->address).text,
                       route->port);
}

static struct entry *find(const char *origin) {
    for (size_t i = 0; i < MIN(entries_made, SESSIONS_KEPT); i++)
        if (text_equal(entries[i].origin, origin))
            return &entries[i];
    return NULL;
}

/* Returns whether it has taken the reference. */
static int on_session(SSL *tls, SSL_SESSION *session) {
    AUTO_FREE char *origin = describe_origin(SSL_get_app_data(tls));
    LOCK_SCOPE(&lock);
    struct entry *entry = find(origin);
    if (!entry && SSL_session_reused(tls))
        return false;

    entry = entry ?: &entries[entries_made++ % SESSIONS_KEPT];
    free(entry->origin);
    entry->origin = TAKE_POINTER(origin);
    SSL_SESSION_free(TAKE(entry->session, session));
    if (!SSL_session_reused(tls))
        entry->expiry = deadline_in(VERIFICATION_LIFETIME);
    return true;
}

void sessions_collect(SSL_CTX *context) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, on_session);
}

void sessions_offer(SSL *tls, const struct route *route) {
    SSL_set_app_data(tls, (void *)route);
    AUTO_FREE char *origin = describe_origin(route);

    LOCK_SCOPE(&lock);
    struct entry *entry = find(origin);
    if (entry && !deadline_passed(entry->expiry))
        SSL_set_session(tls, entry->session);
}
