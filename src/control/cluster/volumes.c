#include "control/cluster/volumes.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/volumes.h"
#include "node/archives.h"
#include "node/volumes.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"
#include "store/cluster/volumes.h"

/* A guest that only reads may still touch the disk, so the node alone cannot tell that it has the
 * content of a copy. NULL forgets it. */
static void note_copy(struct cluster *cluster, const struct volume_id *id, const char *item) {
    LOCK_SCOPE(&cluster->lock);
    if (item)
        json_object_set_new(cluster->volume_copies, id->text, json_string(item));
    else
        json_object_del(cluster->volume_copies, id->text);
}

static bool has_copy(struct cluster *cluster, const struct volume_id *id, const char *item) {
    LOCK_SCOPE(&cluster->lock);
    const char *noted = json_string_value(json_object_get(cluster->volume_copies, id->text));
    return noted && text_equal(noted, item);
}

void cluster_doubt_volumes(struct control *control) {
    LOCK_SCOPE(&control->cluster->lock);
    json_object_clear(control->cluster->volume_copies);
}

static int wait_for_another(struct control *control, const struct volume_id *id,
                            struct error *error) {
    notices_send(control, TOPIC_HOUSEKEEPING);
    return error_set_detail(error, ERROR_UNAVAILABLE, "reason", "volume_moving",
                            "volume %s has changes on another node, which has yet to store them; "
                            "try again",
                            id->text);
}

static int fetch(struct control *control, const struct volume_id *id,
                 const struct volume_place *place, struct error *error) {
    if (has_copy(control->cluster, id, place->item))
        return 0;
    TRY(*place->item
            ? node_fetch_volume(control->node, &place->organisation, id, place->item, error)
            : node_remove_volume(control->node, id, error));
    note_copy(control->cluster, id, place->item);
    return 0;
}

int cluster_provide_volume(struct control *control, const struct volume_id *id, enum volume_use use,
                           struct error *error) {
    struct volume_place place;
    if (!control->cluster || !TRY(store_get_volume_place(control->store, id, &place, error)) ||
        text_equal(place.changed_on.text, control->node_id.text))
        return 0;
    if (*place.changed_on.text)
        return wait_for_another(control, id, error);

    TRY(fetch(control, id, &place, error));
    if (use == VOLUME_READ)
        return 0;

    note_copy(control->cluster, id, NULL);
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    if (!membership_holds(control) ||
        !TRY(store_begin_volume_change(control->store, id, &control->node_id, place.item,
                                       use == VOLUME_WRITE_UNHELD, error)))
        return wait_for_another(control, id, error);
    return transaction_commit(&transaction, error);
}

int cluster_provide_volumes(struct task *task, struct error *error) {
    const struct volume_mounts *mounts = &task->sandbox.request.mounts;
    for (size_t i = 0; i < mounts->count; i++) {
        const struct volume_mount *mount = &mounts->items[i];
        AUTO(name_lock_release) struct name_lock *lock = NULL;
        TRY(volume_lock(task->control, &mount->volume, &lock, error));
        TRY(cluster_provide_volume(task->control, &mount->volume,
                                   mount->writable ? VOLUME_WRITE_BY_HOLDER : VOLUME_READ, error));
        TRY(node_prepare_volume(task->control->node, mount, error));
    }
    return 0;
}

/* With the volume's lock. */
static int store_copy(struct control *control, const struct volume_id *id,
                      const struct volume_place *place, char ret_item[STORED_ITEM_SIZE],
                      struct error *error) {
    char item[STORED_ITEM_SIZE];
    snprintf(item, sizeof item, VOLUME_ITEM_PREFIX "%s", volume_id_generate().text);
    TRY(error_wrap(node_store_volume(control->node, &place->organisation, id, item, error), error,
                   "storing volume %s", id->text));
    note_copy(control->cluster, id, item);
    text_copy(ret_item, STORED_ITEM_SIZE, item);
    return 0;
}

int cluster_store_volumes(struct task *task, struct error *error) {
    struct control *control = task->control;
    const struct volume_mounts *mounts = &task->sandbox.request.mounts;
    for (size_t i = 0; i < mounts->count; i++) {
        const struct volume_id *id = &mounts->items[i].volume;
        struct volume_place place;
        AUTO(name_lock_release) struct name_lock *lock = NULL;
        TRY(volume_lock(control, id, &lock, error));
        if (TRY(store_get_volume_place(control->store, id, &place, error)) &&
            text_equal(place.changed_on.text, control->node_id.text))
            TRY(store_copy(control, id, &place, task->volume_items[i], error));
    }
    return 0;
}

int cluster_save_volumes(struct task *task, struct error *error) {
    const struct volume_mounts *mounts = &task->sandbox.request.mounts;
    for (size_t i = 0; i < mounts->count; i++)
        if (*task->volume_items[i])
            TRY(store_end_volume_change(task->control->store, &mounts->items[i].volume,
                                        &task->control->node_id, task->volume_items[i], error));
    return 0;
}

static int tend(struct control *control, const struct volume_id *id, struct error *error) {
    const char *own = control->node_id.text;
    struct volume_place place;
    AUTO(name_lock_release) struct name_lock *lock = NULL;
    TRY(volume_lock(control, id, &lock, error));
    if (!TRY(store_get_volume_place(control->store, id, &place, error))) {
        note_copy(control->cluster, id, NULL);
        return node_remove_volume(control->node, id, error);
    }
    if (!text_equal(place.changed_on.text, own) || text_equal(place.writer_node.text, own))
        return 0;

    char item[STORED_ITEM_SIZE];
    TRY(store_copy(control, id, &place, item, error));
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_end_volume_change(control->store, id, &control->node_id, item, error));
    return transaction_commit(&transaction, error);
}

int cluster_tend_volumes(struct control *control, struct error *error) {
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_changed_volumes(control->store, &control->node_id, &ids, error));
    TRY(node_list_volumes(control->node, &ids, error));

    /* One that requests keep busy has its turn in a later round. */
    for (size_t i = 0; i < ids.count; i++) {
        struct volume_id id;
        int result = volume_id_parse(ids.items[i], &id, NULL) < 0 ? 0 : tend(control, &id, error);
        if (result != -ERROR_CONFLICT)
            TRY(result);
    }
    return 0;
}

int cluster_revert_volumes(struct control *control, const struct node_id *lost,
                           struct error *error) {
    AUTO(text_list_clear) struct text_list changed = {0};
    TRY(store_list_changed_volumes(control->store, lost, &changed, error));

    /* The transaction holds up all others, so it is not begun for a volume that must wait. */
    bool any = false;
    for (size_t i = 0; i < changed.count && !any; i++) {
        struct volume_id id;
        struct volume_place place;
        struct placement writer = {0};
        TRY(volume_id_parse(changed.items[i], &id, error));
        TRY(store_get_volume_place(control->store, &id, &place, error));
        TRY(store_get_placement(control->store, &place.writer, &writer, error));
        any = !text_equal(writer.stranded_on.text, lost->text);
    }
    if (!any)
        return 0;

    struct node_record node;
    AUTO(text_list_clear) struct text_list reverted = {0};
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_get_node(control->store, lost, &node, error));
    if (node.lost)
        TRY(store_revert_idle_volumes(control->store, lost, &reverted, error));
    TRY(transaction_commit(&transaction, error));

    for (size_t i = 0; i < reverted.count; i++)
        log_warning("volume %s goes back to its stored copy: its node, %s, was lost",
                    reverted.items[i], node.name);
    return 0;
}
