/* Where a bucket is, and the login for it. */
#pragma once

#include "blob/archive.h"

/* Zeroed, it is empty. */
struct bucket_address {
    char *url;    /* up to the bucket's name */
    char *prefix; /* empty, or ends with a slash */
    char *region;
    char *ca; /* may be NULL */
    char *key_id;
    char *secret;
    char *token; /* may be NULL */
};

/* Takes the login from the environment. The address needs clearing either way. */
int bucket_address_read(const struct archive_settings *settings, struct bucket_address *ret_address,
                        struct error *error);
void bucket_address_clear(struct bucket_address *address);

/* Whether a key or a prefix goes into a URL as it is. */
bool bucket_path_is_plain(const char *path);
