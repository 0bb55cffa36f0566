#include "node/releases.h"

#include <sys/stat.h>

#include "base/text.h"
#include "node/bases.h"
#include "node/residents.h"
#include "vmm/architecture.h"

static int read_manifest(const struct node *node, const struct digest *digest,
                         struct release_contents *ret_contents, struct error *error) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(IMAGE_CONFIG_SIZE_MAX);
    TRY(file_read(node->manifests.folder, digest->text, &text, error));
    if (!text_equal(digest_of(buffer_text(&text), text.length).text, digest->text))
        return error_set(error, ERROR_INTERNAL, "it is damaged");

    json_auto_t *manifest = json_loads(buffer_text(&text), 0, NULL);
    return release_contents_decode(manifest, ret_contents, error);
}

int node_read_release(struct node *node, const struct template_release *release,
                      struct release_contents *ret_contents, struct error *error) {
    *ret_contents = (struct release_contents){0};
    if (blob_exists(&node->manifests, &release->digest))
        return error_wrap(read_manifest(node, &release->digest, ret_contents, error), error,
                          "reading the manifest of release %.12s", release->digest.text);

    ret_contents->root = release->digest;
    ret_contents->config.user = text_duplicate(release->user);
    return 0;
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

int node_ensure_base(struct node *node, const struct template_release *release,
                     struct resources size, const struct observer *observer, struct error *error) {
    AUTO(release_contents_clear) struct release_contents contents = {0};
    TRY(node_read_release(node, release, &contents, error));
    struct machine machine = machine_for_release(node, release, &contents.root, size);
    const struct base_plan plan = {&contents.config, *observer};

    struct sandbox_id stand_in = sandbox_id_generate(); /* for the count of memory */
    TRY(room_require_disk(node, NULL, error));
    TRY(resident_admit(node->residents, &stand_in, machine.resources, error));
    AUTO(base_release) struct base *base = NULL;
    int result = base_acquire(node->bases, &plan, &machine, &base, error);
    resident_leave(node->residents, &stand_in);
    return result;
}

int node_describe_release(struct node *node, const struct template_release *release,
                          struct release_facts *ret_facts, struct error *error) {
    AUTO(release_contents_clear) struct release_contents contents = {0};
    TRY(node_read_release(node, release, &contents, error));

    *ret_facts = (struct release_facts){.runtime = node->vmm->runtime->name,
                                        .architecture = architecture_of_host()->name};
    struct stat status;
    if (fstatat(node->blobs.folder, contents.root.text, &status, 0) == 0)
        ret_facts->disk_bytes = (uint64_t)status.st_blocks * S_BLKSIZE;

    struct machine machine =
        machine_for_release(node, release, &contents.root, (struct resources){0});
    bases_describe(node->bases, &machine, ret_facts);
    return 0;
}
