/* The files that builds leave for later ones: uploads' marks, and the cache of steps. Each belongs
 * to one organisation, and is named "DIGEST.ORGANISATION", or just "DIGEST" if that is the managing
 * one. So knowing a digest finds nothing of another's. */
#pragma once

#include "base/crypto.h"
#include "base/text_list.h"
#include "model/organisation_id.h"

#define BUILD_CACHE_FOLDER "build-cache"

struct node;

struct owned_name {
    char text[sizeof(struct digest) + ID_TEXT_SIZE];
};

struct owned_name owned_name_of(const struct digest *digest, const struct organisation_id *owner);
struct digest owned_name_digest(const char *name);

/* Appends the id of each tenant that has any. */
int node_list_file_owners(struct node *node, struct text_list *owners, struct error *error);

/* Removes a tenant's, while none of its builds runs. Its blobs go at the next collection. */
int node_remove_owned_files(struct node *node, const struct organisation_id *owner,
                            struct error *error);
