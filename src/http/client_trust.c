#include "http/client_trust.h"

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "http/client_url.h"

#define AUTHORITIES_SIZE_MAX (4 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *authorities;
static struct text_list key_urls;
static struct text_list key_paths;

int client_trust_authorities(const char *path, struct error *error) {
    if (!path)
        return 0;

    AUTO(buffer_clear) struct buffer pem = BUFFER_WITH_LIMIT(AUTHORITIES_SIZE_MAX);
    TRY(file_read(AT_FDCWD, path, &pem, error));
    if (!strstr(buffer_text(&pem), "CERTIFICATE-----"))
        return error_set(error, ERROR_INVALID, "%s holds no certificate in PEM", path);

    LOCK_SCOPE(&lock);
    free(authorities);
    authorities = text_duplicate(path);
    return 0;
}

void client_trust_key(const char *url, const char *path) {
    LOCK_SCOPE(&lock);
    if (!text_list_has(&key_urls, url)) {
        text_list_add(&key_urls, url);
        text_list_add(&key_paths, path);
    }
}

char *client_trusted_authorities(void) {
    LOCK_SCOPE(&lock);
    return text_duplicate(authorities);
}

char *client_trusted_key(const char *url) {
    LOCK_SCOPE(&lock);
    for (size_t i = 0; i < key_urls.count; i++)
        if (client_url_has_same_origin(url, key_urls.items[i]))
            return text_duplicate(key_paths.items[i]);
    return NULL;
}
