#include "vmm/cgroup.h"

#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "vmm/counters.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define POOL_PREFIX "berth-pool-"
#define CPU_PERIOD_MICROSECONDS 100000 /* the kernel's default */

enum controller {
    CONTROLLER_MEMORY,
    CONTROLLER_CPU,
    CONTROLLER_PIDS,
    CONTROLLER_COUNT
};

static const struct {
    const char *name;
    const char *v1_file;
    const char *v2_file;
} controllers[CONTROLLER_COUNT] = {
    [CONTROLLER_MEMORY] = {"memory", "memory.limit_in_bytes", "memory.max"},
    [CONTROLLER_CPU] = {"cpu", "cpu.cfs_quota_us", "cpu.max"},
    [CONTROLLER_PIDS] = {"pids", "pids.max", "pids.max"},
};

/* Lines of /proc/self/cgroup look like "4:cpu,cpuacct:/some/path". */
static char *own_v1_folder(const char *controller) {
    AUTO(buffer_clear) struct buffer table = BUFFER_WITH_LIMIT(64 * KIB);
    file_read(AT_FDCWD, "/proc/self/cgroup", &table, NULL);

    char *lines = (char *)table.data;
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *names = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&names, ","));) {
            AUTO_FREE char *folder = text_format(CGROUP_ROOT "/%s%s", controller, line);
            if (text_equal(name, controller) && line[1] && file_exists(AT_FDCWD, folder))
                return TAKE_POINTER(folder);
        }
    }

    /* At the top, or in a container, whose own cgroup is what is mounted. */
    return text_format(CGROUP_ROOT "/%s", controller);
}

void cgroup_tree_find(const char *parent, const char *pool, struct cgroup_tree *ret_tree) {
    struct statfs status;
    *ret_tree = (struct cgroup_tree){
        .unified =
            parent || (statfs(CGROUP_ROOT, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC),
    };
    if (ret_tree->unified) {
        text_list_add_format(&ret_tree->pools, "%s/" POOL_PREFIX "%s", parent ?: CGROUP_ROOT, pool);
        return;
    }

    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        AUTO_FREE char *folder = own_v1_folder(controllers[i].name);
        text_list_add_format(&ret_tree->pools, "%s/" POOL_PREFIX "%s", folder, pool);
    }
}

void cgroup_tree_clear(struct cgroup_tree *tree) {
    text_list_clear(&tree->pools);
}

uint64_t cgroup_tree_memory_held(const struct cgroup_tree *tree) {
    if (tree->pools.count == 0)
        return 0;

    const char *pool = tree->pools.items[CONTROLLER_MEMORY];
    uint64_t used =
        COUNTERS_SUM(pool, tree->unified ? "memory.current" : "memory.usage_in_bytes", "");
    uint64_t cached = tree->unified ? COUNTERS_SUM(pool, "memory.stat", "active_file ",
                                                   "inactive_file ", "slab_reclaimable ")
                                    : COUNTERS_SUM(pool, "memory.stat", "total_active_file ",
                                                   "total_inactive_file ");
    return used - MIN(used, cached);
}

void cgroup_paths(const struct cgroup_tree *tree, const char *name, struct text_list *ret_paths) {
    for (size_t i = 0; i < tree->pools.count; i++)
        text_list_add_format(ret_paths, "%s/berth-%s", tree->pools.items[i], name);
}

/* Until the folder is in it, the pool can go with another VM, and then has to be made again. */
static int make_in_pool(const char *pool, const char *folder, struct error *error) {
    for (;;) {
        if (mkdir(pool, 0755) < 0 && errno != EEXIST)
            return error_system(error, "cannot make the cgroup %s", pool);
        if (mkdir(folder, 0755) == 0 || errno == EEXIST)
            return 0;
        if (errno != ENOENT && errno != ENODEV)
            return error_system(error, "cannot make the cgroup %s", folder);
    }
}

static char *limit_file(const struct cgroup_tree *tree, const char *folder,
                        enum controller controller) {
    return text_format("%s/%s", folder,
                       tree->unified ? controllers[controller].v2_file
                                     : controllers[controller].v1_file);
}

static int enable(const struct cgroup_tree *tree, const char *pool, const char *folder,
                  enum controller controller, struct error *error) {
    AUTO_FREE char *file = limit_file(tree, folder, controller);
    AUTO_FREE char *switches = text_format("%s/cgroup.subtree_control", pool);
    AUTO_FREE char *order = text_format("+%s", controllers[controller].name);
    if (file_exists(AT_FDCWD, file) || file_write_setting(AT_FDCWD, switches, order, NULL) >= 0)
        return 0;
    return error_set(error, ERROR_UNSUPPORTED, "the %s controller is not enabled for %s",
                     controllers[controller].name, pool);
}

static int set_limit(const struct cgroup_tree *tree, const char *folder, enum controller controller,
                     uint64_t value, struct error *error) {
    AUTO_FREE char *file = limit_file(tree, folder, controller);
    AUTO_FREE char *text = text_format("%" PRIu64, value);
    struct error cause;
    if (file_write_setting(AT_FDCWD, file, text, &cause) >= 0)
        return 0;

    /* v1 refuses more CPU than the parent has, and the parent's limit then holds instead. */
    if (controller == CONTROLLER_CPU && !tree->unified && cause.system_errno == EINVAL)
        return 0;
    return error_copy(error, &cause);
}

int cgroup_create(const struct cgroup_tree *tree, const struct text_list *paths,
                  const struct cgroup_limits *limits, struct error *error) {
    if (paths->count == 0)
        return 0;
    for (size_t i = 0; i < paths->count; i++)
        TRY(make_in_pool(tree->pools.items[i], paths->items[i], error));

    const uint64_t values[CONTROLLER_COUNT] = {
        [CONTROLLER_MEMORY] = limits->memory_bytes,
        [CONTROLLER_CPU] = (uint64_t)limits->cpu_percent * CPU_PERIOD_MICROSECONDS / 100,
        [CONTROLLER_PIDS] = limits->tasks,
    };
    for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
        size_t at = tree->unified ? 0 : i;
        TRY(enable(tree, tree->pools.items[at], paths->items[at], i, error));
        TRY(set_limit(tree, paths->items[at], i, values[i], error));
    }

    /* A restart with a lower limit must not kill the VMs that it adopted, so the limit waits. What
     * they hold takes long to add up, and is not asked once the limit is in force. */
    const char *pool = tree->pools.items[CONTROLLER_MEMORY];
    const char *limit = tree->unified ? controllers[CONTROLLER_MEMORY].v2_file
                                      : controllers[CONTROLLER_MEMORY].v1_file;
    if (COUNTERS_SUM(pool, limit, "") == limits->pool_memory_bytes ||
        cgroup_tree_memory_held(tree) >= limits->pool_memory_bytes)
        return 0;
    return set_limit(tree, pool, CONTROLLER_MEMORY, limits->pool_memory_bytes, error);
}

int cgroup_set_background(const struct cgroup_tree *tree, const struct text_list *paths,
                          bool background, struct error *error) {
    if (paths->count == 0)
        return 0;
    AUTO_CLOSE int folder =
        TRY(directory_open(AT_FDCWD, paths->items[tree->unified ? 0 : CONTROLLER_CPU], error));

    /* Before Linux 5.15 there are only weights: the least, and the default. */
    if (file_exists(folder, "cpu.idle"))
        return file_write_setting(folder, "cpu.idle", background ? "1" : "0", error);
    if (tree->unified)
        return file_write_setting(folder, "cpu.weight", background ? "1" : "100", error);
    return file_write_setting(folder, "cpu.shares", background ? "2" : "1024", error);
}

bool cgroup_ran_out_of_memory(const struct text_list *paths) {
    if (paths->count == 0)
        return false;
    const char *folder = paths->items[CONTROLLER_MEMORY];
    return COUNTERS_SUM(folder, "memory.events", "oom_kill ") > 0 ||
           COUNTERS_SUM(folder, "memory.oom_control", "oom_kill ") > 0;
}

int cgroup_remove(const struct text_list *paths, struct error *error) {
    struct deadline deadline = deadline_in_scaled(5 * SECOND);
    for (size_t i = 0; i < paths->count; i++) {
        /* A thread can stay in its cgroup for a moment after its process is reported dead, and v1
         * has no event for that. A confined server may have adopted a VM from outside its part of
         * the tree, and an empty cgroup there must not keep that VM from being ended. */
        while (rmdir(paths->items[i]) < 0 && errno != ENOENT && errno != EROFS) {
            if (errno != EBUSY || deadline_passed(deadline))
                return error_system(error, "cannot remove the cgroup %s", paths->items[i]);
            poll(NULL, 0, 2);
        }

        AUTO_FREE char *path = text_duplicate(paths->items[i]);
        const char *pool = dirname(path);
        if (text_after(strrchr(pool, '/') ?: "", "/" POOL_PREFIX))
            rmdir(pool);
    }
    return 0;
}
