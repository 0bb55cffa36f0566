#include "node/owned_files.h"

#include <stdio.h>

#include "base/text.h"
#include "node/internal.h"

static const char *const folders[] = {UPLOADS_FOLDER, BUILD_CACHE_FOLDER};

struct owned_name owned_name_of(const struct digest *digest, const struct organisation_id *owner) {
    struct owned_name name;
    if (text_equal(owner->text, MANAGING_ORGANISATION_TEXT))
        text_copy(name.text, sizeof name.text, digest->text);
    else
        snprintf(name.text, sizeof name.text, "%s.%s", digest->text, owner->text);
    return name;
}

struct digest owned_name_digest(const char *name) {
    struct digest digest = {0};
    memcpy(digest.text, name, MIN(strcspn(name, "."), sizeof digest.text - 1));
    return digest;
}

static bool find_tenant(const char *name, struct organisation_id *ret_owner) {
    const char *dot = strchr(name, '.');
    return dot && organisation_id_parse(dot + 1, ret_owner, NULL) >= 0;
}

/* The cache's folder is made by the first build. */
static int list(struct node *node, const char *folder, struct text_list *ret_names,
                struct error *error) {
    if (!file_exists(node->folder, folder))
        return 0;
    return directory_list(node->folder, folder, ret_names, error);
}

int node_list_file_owners(struct node *node, struct text_list *owners, struct error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        AUTO(text_list_clear) struct text_list names = {0};
        TRY(list(node, folders[i], &names, error));

        struct organisation_id owner;
        for (size_t j = 0; j < names.count; j++)
            if (find_tenant(names.items[j], &owner) && !text_list_has(owners, owner.text))
                text_list_add(owners, owner.text);
    }
    return 0;
}

int node_remove_owned_files(struct node *node, const struct organisation_id *owner,
                            struct error *error) {
    LOCK_SCOPE(&node->collecting);
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        AUTO(text_list_clear) struct text_list names = {0};
        TRY(list(node, folders[i], &names, error));

        for (size_t j = 0; j < names.count; j++) {
            struct organisation_id found;
            if (!find_tenant(names.items[j], &found) || !text_equal(found.text, owner->text))
                continue;
            AUTO_FREE char *path = text_format("%s/%s", folders[i], names.items[j]);
            TRY(file_remove_tree(node->folder, path, error));
        }
    }
    return 0;
}
