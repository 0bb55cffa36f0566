/* How much memory and disk the host really has left. residents.c counts what was promised. */
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "node/disposal.h"
#include "node/pool_table.h"
#include "node/uploads.h"

/* Each default is this part of the whole, within a bound. */
#define MARGIN_PARTS 20
#define MEMORY_MARGIN_MAX (1024 * MIB)
#define DISK_RESERVE_MAX (1024 * MIB)

/* Pools give way this long before memory is short. The second is more by what a VM takes and then
 * some, so that filling a pool does not make it give way. */
#define POOLS_MARGIN (64 * MIB)
#define POOLED_VM_MEMORY (128 * MIB)

int64_t node_spare_memory(const struct node *node) {
    uint64_t margin = MIN(node->host.memory_limit_mib * MIB / MARGIN_PARTS, MEMORY_MARGIN_MAX);
    return host_memory_room(&node->host) - (int64_t)margin;
}

static bool has_memory_for(const struct node *node, uint64_t bytes) {
    return node_spare_memory(node) >= (int64_t)bytes;
}

bool node_reclaim_memory(const struct node *node) {
    while (!has_memory_for(node, POOLS_MARGIN))
        if (!pools_give_way(node->pools))
            return has_memory_for(node, 0);
    return true;
}

int room_require_spare(const struct node *node, unsigned vms, struct error *error) {
    if (!has_memory_for(node, vms * POOLED_VM_MEMORY))
        return error_set(error, ERROR_CAPACITY, "the host has no memory to spare");
    return room_require_disk(node, NULL, error);
}

int room_require_memory(const struct node *node, struct error *error) {
    if (node_reclaim_memory(node))
        return 0;
    return error_set_detail(error, ERROR_CAPACITY, "reason", NO_MEMORY_REASON,
                            "VMs have used nearly all the memory that the host can spare; "
                            "suspend or delete some, or raise --memory-limit");
}

int room_measure_disk(const struct node *node, struct disk_room *ret_room, struct error *error) {
    struct statvfs status;
    if (fstatvfs(node->folder, &status) < 0)
        return error_system(error, "cannot examine the data directory's filesystem");

    uint64_t chosen = node->settings.disk_reserve_mib * MIB;
    uint64_t size = (uint64_t)status.f_blocks * status.f_frsize;
    *ret_room = (struct disk_room){
        .size = size,
        .available = (uint64_t)status.f_bavail * status.f_frsize,
        .reserve = chosen > 0 ? chosen : MIN(size / MARGIN_PARTS, DISK_RESERVE_MAX),
    };
    return 0;
}

int room_require_disk(const struct node *node, const char *copied, struct error *error) {
    struct stat status = {0};
    if (copied && stat(copied, &status) < 0 && errno != ENOENT)
        return error_system(error, "cannot examine %s", copied);
    return node_require_disk(node, (uint64_t)status.st_blocks * S_BLKSIZE, error);
}

int node_require_disk(const struct node *node, uint64_t needed, struct error *error) {
    struct disk_room room;
    TRY(room_measure_disk(node, &room, error));
    if (room.available < room.reserve + needed && disposals_await())
        TRY(room_measure_disk(node, &room, error));
    if (room.available >= room.reserve + needed)
        return 0;
    return error_set_detail(error, ERROR_CAPACITY, "reason", NO_DISK_REASON,
                            "the host's disk has %" PRIu64 " MiB free, and this needs %" PRIu64
                            " beyond the reserve of %" PRIu64 "; delete sandboxes or snapshots, or "
                            "lower --disk-reserve",
                            room.available / MIB, howmany(needed, MIB), room.reserve / MIB);
}

bool node_is_short_of_disk(const struct node *node) {
    return room_require_disk(node, NULL, NULL) == -ERROR_CAPACITY;
}
