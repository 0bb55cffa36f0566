/* Removing what nothing refers to. The references are the machine.json files on disk, and what
 * the caller says is wanted. */
#include <sys/file.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "node/bases.h"
#include "node/owned_files.h"
#include "node/pins.h"
#include "node/pool_table.h"
#include "node/releases.h"

#define IMAGES_FOLDER "images"

int for_each_machine(struct node *node, const char *parent,
                     void (*visit)(void *context, const struct machine *machine), void *context,
                     struct error *error) {
    AUTO_CLOSE int folder = TRY(directory_open(node->folder, parent, error));
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(folder, ".", &names, error));

    for (size_t i = 0; i < names.count; i++) {
        struct machine machine;
        int result = machine_read(folder, names.items[i], &machine, error);
        if (result == -ERROR_NOT_FOUND)
            continue;
        TRY(result);
        visit(context, &machine);
    }
    return 0;
}

int shared_folders_remove(struct node *node, bool all, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(node->folder, SNAPSHOTS_FOLDER, &names, error));

    for (size_t i = 0; i < names.count; i++) {
        AUTO(home_clear) struct home home = home_at(node, SNAPSHOTS_FOLDER, names.items[i]);
        AUTO_FREE char *shared = text_format("%s/" SHARED_FOLDER, home.path);
        if (!file_exists(AT_FDCWD, shared))
            continue;

        /* Those who restore from the snapshot hold this lock, shared. */
        AUTO_CLOSE int lock = directory_open(AT_FDCWD, home.path, NULL);
        if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 && (all || !vm_shared_is_used(shared)))
            TRY(file_remove_tree(lock, SHARED_FOLDER, error));
    }
    return 0;
}

int node_collect(struct node *node, struct error *error) {
    bases_collect(node->bases);
    return shared_folders_remove(node, false, error);
}

/* `names` is an object used as a set. */
static void keep(json_t *names, const char *name) {
    json_object_set_new(names, name, json_true());
}

static void keep_blobs_of(void *names, const struct machine *machine) {
    keep(names, machine->kernel.image.text);
    keep(names, machine->kernel.initramfs.text);
    keep(names, machine->kernel.modules.text);
    keep(names, machine->root.text);
    keep(names, machine->manifest.text);
}

/* A recipe's entry lets a server start without the cache, so the current ones keep all they name.
 */
static int keep_blobs_of_entry(struct node *node, json_t *names, const char *entry,
                               struct error *error) {
    AUTO_FREE char *path = text_format(IMAGES_FOLDER "/%s", entry);
    json_auto_t *files = NULL;
    if (json_file_read(node->folder, path, &files, error) == -ERROR_INTERNAL)
        return -ERROR_INTERNAL;

    json_auto_t *own = json_object();
    const char *file = NULL;
    json_t *digest = NULL;
    json_object_foreach(files, file, digest) {
        keep(own, json_string_value(digest) ?: "");
    }
    if (!json_object_get(own, node->images.kernel.image.text) &&
        !json_object_get(own, node->images.seed.digest.text))
        return file_remove_tree(node->folder, path, error);
    return json_object_update(names, own);
}

static int keep_blobs_of_images(struct node *node, json_t *names, struct error *error) {
    struct machine current = machine_for(node, &node->images.seed.digest, (struct resources){0});
    keep_blobs_of(names, &current);

    AUTO(text_list_clear) struct text_list entries = {0};
    TRY(directory_list(node->folder, IMAGES_FOLDER, &entries, error));
    for (size_t i = 0; i < entries.count; i++)
        TRY(keep_blobs_of_entry(node, names, entries.items[i], error));
    return 0;
}

int keep_blobs_of_machines(struct node *node, json_t *names, struct error *error) {
    static const char *const parents[] = {SANDBOXES_FOLDER, SNAPSHOTS_FOLDER, BASES_FOLDER};
    LOCK_SCOPE(&node->naming);
    for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
        TRY(for_each_machine(node, parents[i], keep_blobs_of, names, error));
    return 0;
}

static int keep_blobs_of_release(struct node *node, json_t *names, const char *digest,
                                 struct error *error) {
    struct template_release release = {0};
    text_copy(release.digest.text, sizeof release.digest.text, digest);
    AUTO(release_contents_clear) struct release_contents contents = {0};
    TRY(node_read_release(node, &release, &contents, error));
    keep(names, digest);
    keep(names, contents.root.text);
    return 0;
}

static bool was_changed_since(int folder, const char *name, int64_t since) {
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
           status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000000 >= since;
}

static int keep_uploads(struct node *node, json_t *names, int64_t since, struct error *error) {
    AUTO_CLOSE int folder = TRY(directory_open(node->folder, UPLOADS_FOLDER, error));
    AUTO(text_list_clear) struct text_list marks = {0};
    TRY(directory_list(folder, ".", &marks, error));

    for (size_t i = 0; i < marks.count; i++) {
        if (was_changed_since(folder, marks.items[i], since))
            keep(names, owned_name_digest(marks.items[i]).text);
        else
            TRY(file_remove_tree(folder, marks.items[i], error));
    }
    return 0;
}

static int has_others(const struct blobs *blobs, const json_t *names, struct error *error) {
    AUTO(text_list_clear) struct text_list present = {0};
    TRY(directory_list(blobs->folder, ".", &present, error));

    for (size_t i = 0; i < present.count; i++)
        if (!json_object_get(names, present.items[i]))
            return 1;
    return 0;
}

static int remove_others(const struct blobs *blobs, const json_t *names, struct error *error) {
    AUTO(text_list_clear) struct text_list present = {0};
    TRY(directory_list(blobs->folder, ".", &present, error));

    for (size_t i = 0; i < present.count; i++)
        if (!json_object_get(names, present.items[i]))
            TRY(file_remove_tree(blobs->folder, present.items[i], error));
    return 0;
}

static int remove_release_marks(struct node *node, const json_t *names, struct error *error) {
    if (!file_exists(node->folder, RELEASES_FOLDER))
        return 0;
    AUTO_CLOSE int folder = TRY(directory_open(node->folder, RELEASES_FOLDER, error));
    return remove_others(&(struct blobs){.folder = folder}, names, error);
}

int node_collect_releases(struct node *node, const struct wanted *wanted, struct error *error) {
    int64_t began_at = clock_monotonic();
    pools_review(node->pools, &wanted->releases);
    bases_review(node->bases, &wanted->releases, &wanted->tagged);
    bases_collect(node->bases);

    json_auto_t *names = json_object();
    TRY(keep_blobs_of_images(node, names, error));
    for (size_t i = 0; i < wanted->releases.count; i++)
        TRY(keep_blobs_of_release(node, names, wanted->releases.items[i], error));

    /* This reads a file of every sandbox, so it is done only if there is something to remove. */
    bool has_candidates = TRY(has_others(&node->manifests, names, error)) ||
                          TRY(has_others(&node->blobs, names, error));
    if (has_candidates)
        TRY(keep_blobs_of_machines(node, names, error));

    LOCK_SCOPE(&node->collecting);
    TRY(keep_uploads(node, names, wanted->uploads_since, error));
    bool has_spared = pins_keep(node->pins, began_at, names);
    if (!has_candidates)
        return 0;
    TRY(remove_release_marks(node, names, error));
    TRY(remove_others(&node->manifests, names, error));
    TRY(remove_others(&node->blobs, names, error));
    return has_spared;
}
