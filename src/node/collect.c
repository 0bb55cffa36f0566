/* Removing what nothing refers to. The references are the machine.json files on disk. */
#include <sys/file.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "node/bases.h"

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

int node_collect_blobs(struct node *node, const struct text_list *releases, struct error *error) {
    json_auto_t *names = json_object();
    struct machine current = machine_for(node, &node->images.seed.digest, (struct resources){0});
    keep_blobs_of(names, &current);
    for (size_t i = 0; i < releases->count; i++)
        keep(names, releases->items[i]);

    static const char *const parents[] = {SANDBOXES_FOLDER, SNAPSHOTS_FOLDER, BASES_FOLDER};
    for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
        TRY(for_each_machine(node, parents[i], keep_blobs_of, names, error));

    AUTO(text_list_clear) struct text_list entries = {0};
    TRY(directory_list(node->folder, IMAGES_FOLDER, &entries, error));
    for (size_t i = 0; i < entries.count; i++)
        TRY(keep_blobs_of_entry(node, names, entries.items[i], error));

    AUTO(text_list_clear) struct text_list blobs = {0};
    TRY(directory_list(node->blobs.folder, ".", &blobs, error));
    for (size_t i = 0; i < blobs.count; i++)
        if (!json_object_get(names, blobs.items[i]))
            TRY(file_remove_tree(node->blobs.folder, blobs.items[i], error));
    return 0;
}
