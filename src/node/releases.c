#include "node/releases.h"

#include <sys/stat.h>

#include "base/json.h"
#include "base/text.h"
#include "node/bases.h"
#include "node/residents.h"
#include "vmm/architecture.h"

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
