/* The store's record of who holds a volume is what keeps writers apart. It is committed before a
 * sandbox's VM gets the disk, and removed only once that VM has ended. */
#include "control/volumes.h"

#include "base/text.h"
#include "control/internal.h"
#include "control/tenancy/quotas.h"
#include "node/volumes.h"
#include "store/scope.h"
#include "store/volumes.h"

/* Long enough for a holder that has to boot a guest and empty the journal. */
#define LOCK_PATIENCE (2 * MINUTE)

int volume_in_use(const struct volume *volume, const char *action, struct error *error) {
    AUTO_FREE char *others = volume->holders > 1
                                 ? text_format(" and %u more have", volume->holders - 1)
                                 : text_duplicate(" has");
    return error_set_detail(error, ERROR_CONFLICT, "reason", VOLUME_IN_USE_REASON,
                            "cannot %s volume %s: sandbox %s%s it mounted %s, until deleted",
                            action, *volume->name ? volume->name : volume->id.text,
                            volume->holder.text, others,
                            volume->has_writer ? "for writing" : "read-only");
}

static int add(struct control *control, struct volume *volume, struct error *error) {
    if (TRY(store_count_volumes(control->store, error)) >= VOLUMES_MAX)
        return error_set_detail(error, ERROR_QUOTA, "reason", "volume_capacity",
                                "the limit of %d volumes is reached; delete some", VOLUMES_MAX);
    volume->id = volume_id_generate();
    volume->created_at = clock_wall();
    TRY(store_add_volume(control->store, volume, error));

    /* One that goes with its sandbox counts once that holds it, and is admitted with it. */
    struct organisation_id owner = scope_owner();
    return volume->retained ? quota_admit_stored(control, &owner, true, error) : 0;
}

static int create(struct control *control, struct volume *volume, struct error *error) {
    struct volume other;
    int result = store_get_volume(control->store, volume->name, &other, error);
    if (result >= 0)
        return error_set_detail(error, ERROR_CONFLICT, "field", "name",
                                "there is already a volume called %s", volume->name);
    return result == -ERROR_NOT_FOUND ? add(control, volume, error) : result;
}

static int release(struct control *control, struct volume *volume, struct error *error) {
    struct volume_id id = volume->id;
    TRY(store_get_volume(control->store, id.text, volume, error));
    if (volume->holders > 0)
        return volume_in_use(volume, "delete", error);
    return store_release_volume(control->store, &id, error);
}

/* `volume` has what was asked: an id to delete, or a name and a size. */
static int operate(struct control *control, struct volume *volume,
                   const struct idempotency *idempotency, struct volume_operation *ret_operation,
                   struct error *error) {
    struct fingerprint fingerprint = {0};
    fingerprint_add(&fingerprint, volume->id.text);
    fingerprint_add(&fingerprint, volume->name);
    fingerprint_add_number(&fingerprint, volume->size_gib);
    struct claim claim = idempotency ? claim_for(idempotency, &fingerprint) : (struct claim){0};

    AUTO(transaction_end) struct transaction transaction = {0};
    struct operation_id earlier;
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    if (idempotency && TRY(claim_look_up(control, &claim, earlier.text, error)) &&
        TRY(store_find_volume_operation(control->store, &earlier, ret_operation, error)))
        return transaction_commit(&transaction, error);

    bool deletes = *volume->id.text;
    TRY(deletes ? release(control, volume, error) : create(control, volume, error));
    *ret_operation =
        (struct volume_operation){operation_id_generate(), volume->id, deletes, clock_wall()};
    TRY(store_add_volume_operation(control->store, ret_operation, error));
    if (idempotency)
        TRY(claim_record(control, &claim, ret_operation->id.text, error));
    return transaction_commit(&transaction, error);
}

int control_create_volume(struct control *control, const char *name, int64_t size_gib,
                          const struct idempotency *idempotency,
                          struct volume_operation *ret_operation, struct error *error) {
    if (name)
        TRY(volume_name_check("name", name, error));
    TRY(volume_size_check("size_gib", size_gib, error));

    struct volume volume = {.size_gib = (uint32_t)size_gib, .retained = true};
    text_copy(volume.name, sizeof volume.name, name ?: "");
    return operate(control, &volume, idempotency, ret_operation, error);
}

int control_delete_volume(struct control *control, const struct volume_id *id,
                          const struct idempotency *idempotency,
                          struct volume_operation *ret_operation, struct error *error) {
    TRY(operate(control, &(struct volume){.id = *id}, idempotency, ret_operation, error));

    /* A client that deletes to make room expects to find it. */
    if (volumes_sweep(control, NULL) < 0 || control->cluster)
        chore_poke(&control->housekeeping);
    return 0;
}

int control_get_volume(struct control *control, const struct volume_id *id,
                       struct volume *ret_volume, struct error *error) {
    return store_get_volume(control->store, id->text, ret_volume, error);
}

int control_list_volumes(struct control *control, const struct volume_id *after, size_t limit,
                         struct volume_page *ret_page, struct error *error) {
    return store_list_volumes(control->store, after, limit, ret_page, error);
}

int control_find_volume_operation(struct control *control, const struct operation_id *id,
                                  struct volume_operation *ret_operation, struct error *error) {
    return store_find_volume_operation(control->store, id, ret_operation, error);
}

static int claim_one(struct control *control, struct volume_mount *mount, struct error *error) {
    struct volume volume = {.size_gib = mount->size_gib};
    const char *reference = *mount->name ? mount->name : mount->volume.text;
    TRY(*reference ? store_get_volume(control->store, reference, &volume, error)
                   : add(control, &volume, error));
    if (volume.has_writer || (volume.holders > 0 && mount->writable))
        return volume_in_use(&volume, "mount", error);

    mount->volume = volume.id;
    mount->size_gib = volume.size_gib;
    text_copy(mount->name, sizeof mount->name, volume.name);
    return 0;
}

int volumes_claim(struct control *control, const struct sandbox_request *request,
                  struct volume_mounts *ret_mounts, struct error *error) {
    if (request->mounts.count > 0 && *request->snapshot.text)
        return error_set(error, ERROR_INVALID,
                         "a sandbox that starts from a snapshot cannot mount volumes: it has the "
                         "drives that the snapshot had");

    for (size_t i = 0; i < request->mounts.count; i++) {
        struct volume_mount mount = request->mounts.items[i];
        TRY(claim_one(control, &mount, error));
        for (size_t j = 0; j < i; j++)
            if (text_equal(ret_mounts->items[j].volume.text, mount.volume.text))
                return error_set(error, ERROR_INVALID, "volume %s is to be mounted twice",
                                 mount.volume.text);
        TRY(volume_mounts_add(ret_mounts, &mount, "mount", mount.path, error));
    }
    return 0;
}

/* A fork's children become readers while their parent still is one, so no writer comes between. */
int volumes_check_operation(const struct sandbox *sandbox, enum operation_kind kind,
                            struct error *error) {
    const struct volume_mounts *mounts = &sandbox->request.mounts;
    if (kind == OPERATION_FORK && volume_mounts_have_writer(mounts))
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "volume_attached",
                                "sandbox %s cannot be forked: it writes a volume, which can have "
                                "only one writer",
                                sandbox->id.text);

    bool needs_snapshot = kind == OPERATION_SNAPSHOT || kind == OPERATION_CHECKPOINT ||
                          kind == OPERATION_ROLLBACK || kind == OPERATION_ENABLE_SNAPSHOTS;
    if (needs_snapshot && mounts->count > 0)
        return error_set_detail(error, ERROR_PRECONDITION, "reason", "volume_attached",
                                "sandbox %s cannot have snapshots: it has a volume, which could "
                                "change under what a snapshot remembers of it",
                                sandbox->id.text);
    return 0;
}

int volume_lock(struct control *control, const struct volume_id *id, struct name_lock **ret_lock,
                struct error *error) {
    *ret_lock = name_lock_take(&control->volume_locks, id->text, deadline_in_scaled(LOCK_PATIENCE));
    if (!*ret_lock)
        return error_set_detail(error, ERROR_CONFLICT, "reason", VOLUME_IN_USE_REASON,
                                "earlier requests are still waiting for volume %s; try again",
                                id->text);
    return 0;
}

int volumes_prepare(struct control *control, const struct sandbox *sandbox, struct error *error) {
    const struct volume_mounts *mounts = &sandbox->request.mounts;
    for (size_t i = 0; i < mounts->count; i++) {
        AUTO(name_lock_release) struct name_lock *lock = NULL;
        TRY(volume_lock(control, &mounts->items[i].volume, &lock, error));
        TRY(node_prepare_volume(control->node, &mounts->items[i], error));
    }
    return 0;
}

/* The record goes last, so files are never left without one. */
static int remove_volume(struct control *control, const char *name, struct error *error) {
    struct volume_id id;
    TRY(volume_id_parse(name, &id, error));
    AUTO(name_lock_release) struct name_lock *lock = NULL;
    TRY(volume_lock(control, &id, &lock, error));
    if (control->node)
        TRY(node_remove_volume(control->node, &id, error));

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_LAZY, &transaction, error));
    TRY(store_remove_volume(control->store, &id, error));
    return transaction_commit(&transaction, error);
}

int volumes_sweep(struct control *control, struct error *error) {
    AUTO(scope_end) struct scope everything = scope_enter(NULL);
    AUTO(text_list_clear) struct text_list ids = {0};
    TRY(store_list_dead_volumes(control->store, &ids, error));

    int result = 0;
    for (size_t i = 0; i < ids.count; i++)
        result = remove_volume(control, ids.items[i], error) ?: result;
    return result;
}
