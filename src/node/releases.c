#include "node/releases.h"

#include "base/json.h"
#include "base/text.h"
#include "node/internal.h"

int node_read_release(struct node *node, const struct template_release *release,
                      struct release_contents *ret_contents, struct error *error) {
    *ret_contents = (struct release_contents){0};
    json_auto_t *manifest = NULL;
    int result = json_file_read(node->manifests.folder, release->digest.text, &manifest, error);
    if (result == -ERROR_NOT_FOUND) {
        ret_contents->root = release->digest;
        ret_contents->config.user = text_duplicate(release->user);
        return 0;
    }

    if (result >= 0)
        result = release_contents_decode(manifest, ret_contents, error);
    return error_wrap(result, error, "reading the manifest of release %.12s", release->digest.text);
}

int node_add_release(struct node *node, const struct release_contents *contents,
                     struct template_release *ret_release, struct error *error) {
    AUTO_FREE char *manifest = NULL;
    TRY(release_contents_encode(contents, &manifest, error));
    text_copy(ret_release->user, sizeof ret_release->user, contents->config.user ?: "root");

    /* Two builds may end in the same release. */
    LOCK_SCOPE(&node->collecting);
    return blob_add(&node->manifests, manifest, strlen(manifest), &ret_release->digest, error);
}
