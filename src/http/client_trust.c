#include "http/client_trust.h"

#include "base/text.h"
#include "base/text_list.h"
#include "base/thread.h"
#include "http/client_url.h"
#include "http/pem.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *authorities;
static struct text_list key_urls;
static struct text_list key_paths;

int client_trust_authorities(const char *path, struct error *error) {
    if (!path)
        return 0;

    AUTO(buffer_clear) struct buffer pem = {0};
    TRY(pem_read_certificates(path, &pem, error));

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

bool client_trust_file(CURL *handle, const char *path) {
    /* If it cannot be read, libcurl says so. */
    AUTO(buffer_clear) struct buffer pem = {0};
    if (pem_read(path, &pem, NULL) < 0 || pem.length == 0)
        return curl_easy_setopt(handle, CURLOPT_CAINFO, path) == CURLE_OK;

    struct curl_blob blob = {pem.data, pem.length, CURL_BLOB_COPY};
    return curl_easy_setopt(handle, CURLOPT_CAINFO, NULL) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_CAINFO_BLOB, &blob) == CURLE_OK;
}
