/* Dropping local copies of what the archive has.
 *
 * Whoever is about to use a copy fetches it first, which touches its mark. A copy is dropped only
 * if its mark is old, and that is checked again under the lock that a touch takes. */
#include <sys/file.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/archive/transfer.h"
#include "node/pins.h"
#include "node/releases.h"

/* Longer than anything waits between a fetch and the use that it was for. */
#define REST_MIN (10 * MINUTE)

struct candidate {
    const char *parent;
    char name[sizeof(struct digest)];
    int64_t used_at;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

static void candidates_clear(struct candidates *candidates) {
    free(candidates->items);
}
DEFINE_AUTO_VALUE(struct candidates, candidates_clear)

void note_use(struct node *node, const char *folder) {
    LOCK_SCOPE(&node->evicting);
    mark_touch(folder);
}

static bool has_rested(const struct home *home) {
    return mark_used_at(home->path) < clock_wall() - REST_MIN;
}

static int add_candidates(struct node *node, const char *parent, struct candidates *candidates,
                          struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    if (file_exists(node->folder, parent))
        TRY(directory_list(node->folder, parent, &names, error));
    candidates->items = memory_resize(candidates->items, candidates->count + names.count + 1,
                                      sizeof *candidates->items);

    for (size_t i = 0; i < names.count; i++) {
        AUTO(home_clear) struct home home = home_at(node, parent, names.items[i]);
        struct candidate candidate = {parent, .used_at = mark_used_at(home.path)};
        if (has_rested(&home) && text_copy(candidate.name, sizeof candidate.name, home.name))
            candidates->items[candidates->count++] = candidate;
    }
    return 0;
}

static int by_age(const void *a, const void *b) {
    int64_t one = ((const struct candidate *)a)->used_at;
    int64_t other = ((const struct candidate *)b)->used_at;
    return (one > other) - (one < other);
}

static int is_archived(struct node *node, const struct home *home, struct error *error) {
    struct archive_item item;
    if (!mark_read(home->path, &item))
        return 0;

    /* A sandbox that was brought back from a snapshot must outlast it. */
    struct snapshot_id snapshot;
    if (snapshot_id_parse(item.name, &snapshot, NULL) >= 0 && !text_equal(item.name, home->name))
        return 0;

    struct archive_items needs = {0};
    struct archive_item stored;
    if (!TRY(archive_find(node->archive, &item.organisation, item.name, &stored, error)) ||
        !text_equal(stored.id.text, item.id.text) || stored.is_doubted)
        return 0;
    TRY(archive_list_needs(node->archive, &stored, &needs, error));
    for (size_t i = 0; i < needs.count; i++)
        if (needs.items[i].is_doubted)
            return 0;
    return 1;
}

/* Returns whether it was taken away, to `draft`. */
static int take_home(struct node *node, const struct home *home, const struct home *draft,
                     struct error *error) {
    LOCK_SCOPE(&node->evicting);

    /* Those who restore from a snapshot hold this lock, shared. */
    AUTO_CLOSE int folder = directory_open(AT_FDCWD, home->path, NULL);
    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) < 0 || !has_rested(home) ||
        file_exists(AT_FDCWD, home->vm))
        return 0;
    TRY(home_publish(node, home, draft, error));
    return 1;
}

static int evict_home(struct node *node, const struct home *home, const char *parent,
                      struct error *error) {
    AUTO(download_discard) struct download gone = {
        home_at(node, DRAFTS_FOLDER, archive_item_id_generate().text)};
    if (!TRY(take_home(node, home, &gone.home, error)))
        return 0;

    /* Its name goes first, so that a power cut leaves no half of it with its mark. */
    TRY(file_sync(node->folder, parent, error));
    return 1;
}

static int read_root(struct node *node, const char *digest, struct digest *ret_root,
                     struct error *error) {
    struct template_release release = {0};
    text_copy(release.digest.text, sizeof release.digest.text, digest);
    AUTO(release_contents_clear) struct release_contents contents = {0};
    TRY(node_read_release(node, &release, &contents, error));
    *ret_root = contents.root;
    return 0;
}

/* Adds the digests that anything but that release needs. */
static int find_needed(struct node *node, const char *release, json_t *names, struct error *error) {
    json_object_set_new(names, node->images.seed.digest.text, json_true());
    TRY(keep_blobs_of_machines(node, names, error));

    AUTO(text_list_clear) struct text_list others = {0};
    TRY(node_list_releases(node, &others, error));
    for (size_t i = 0; i < others.count; i++) {
        struct digest root;
        if (text_equal(others.items[i], release))
            continue;
        TRY(read_root(node, others.items[i], &root, error));
        json_object_set_new(names, root.text, json_true());
    }
    return 0;
}

/* Returns whether it could. The manifest goes first, so that none is left without its disk. */
static int remove_release(struct node *node, const struct home *home, const struct digest *root,
                          int64_t began_at, json_t *needed, struct error *error) {
    LOCK_SCOPE(&node->collecting);
    pins_keep(node->pins, began_at, needed);
    if (json_object_get(needed, home->name))
        return 0;

    TRY(file_remove_tree(node->manifests.folder, home->name, error));
    if (!json_object_get(needed, root->text))
        TRY(file_remove_tree(node->blobs.folder, root->text, error));
    TRY(file_remove_tree(AT_FDCWD, home->path, error));
    return 1;
}

static int evict_release(struct node *node, const struct home *home, struct error *error) {
    struct digest release = {{0}};
    struct digest root;
    text_copy(release.text, sizeof release.text, home->name);
    if (text_equal(release.text, node->images.seed.digest.text))
        return 0;
    TRY(read_root(node, release.text, &root, error));

    LOCK_SCOPE(&node->evicting);
    if (!has_rested(home) || !TRY(bases_evict(node->bases, &release, error)))
        return 0;

    int64_t began_at = clock_monotonic();
    json_auto_t *needed = json_object();
    TRY(find_needed(node, release.text, needed, error));

    return remove_release(node, home, &root, began_at, needed, error);
}

/* Returns whether it was dropped. */
static int evict(struct node *node, const struct candidate *candidate, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, candidate->parent, candidate->name);
    AUTO(name_lock_release) struct name_lock *turn =
        name_lock_take(&node->transfer_locks, home.name, deadline_in(0));
    if (!turn || !TRY(is_archived(node, &home, error)))
        return 0;
    return text_equal(candidate->parent, RELEASES_FOLDER)
               ? evict_release(node, &home, error)
               : evict_home(node, &home, candidate->parent, error);
}

int node_evict(struct node *node, struct error *error) {
    if (!node->archive || !node_is_short_of_disk(node))
        return 0;

    static const char *const parents[] = {SANDBOXES_FOLDER, SNAPSHOTS_FOLDER, RELEASES_FOLDER};
    AUTO(candidates_clear) struct candidates candidates = {0};
    for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
        TRY(add_candidates(node, parents[i], &candidates, error));
    qsort(candidates.items, candidates.count, sizeof *candidates.items, by_age);

    for (size_t i = 0; i < candidates.count && node_is_short_of_disk(node); i++)
        if (TRY(evict(node, &candidates.items[i], error)))
            log_info("the disk is short of room, so %s is now only in the archive",
                     candidates.items[i].name);
    return 0;
}
