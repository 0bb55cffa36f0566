#include "vmm/cgroup.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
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

void cgroup_tree_find(const char *parent, struct cgroup_tree *ret_tree) {
    struct statfs status;
    *ret_tree = (struct cgroup_tree){
        .unified =
            parent || (statfs(CGROUP_ROOT, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC),
    };
    if (ret_tree->unified) {
        text_list_add(&ret_tree->parents, parent ?: CGROUP_ROOT);
        return;
    }

    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        AUTO_FREE char *folder = own_v1_folder(controllers[i].name);
        text_list_add(&ret_tree->parents, folder);
    }
}

void cgroup_tree_clear(struct cgroup_tree *tree) {
    text_list_clear(&tree->parents);
}

void cgroup_paths(const struct cgroup_tree *tree, const char *name, struct text_list *ret_paths) {
    for (size_t i = 0; i < tree->parents.count; i++)
        text_list_add_format(ret_paths, "%s/berth-%s", tree->parents.items[i], name);
}

int cgroup_create(const struct cgroup_tree *tree, const struct text_list *paths,
                  const struct cgroup_limits *limits, struct error *error) {
    const uint64_t values[CONTROLLER_COUNT] = {
        [CONTROLLER_MEMORY] = limits->memory_bytes,
        [CONTROLLER_CPU] = (uint64_t)limits->cpu_percent * CPU_PERIOD_MICROSECONDS / 100,
        [CONTROLLER_PIDS] = limits->tasks,
    };

    for (size_t i = 0; paths->count > 0 && i < CONTROLLER_COUNT; i++) {
        const char *folder = paths->items[tree->unified ? 0 : i];
        if (mkdir(folder, 0755) < 0 && errno != EEXIST)
            return error_system(error, "cannot make the cgroup %s", folder);

        AUTO_FREE char *file = text_format(
            "%s/%s", folder, tree->unified ? controllers[i].v2_file : controllers[i].v1_file);
        if (!file_exists(AT_FDCWD, file))
            return error_set(error, ERROR_UNSUPPORTED, "the %s controller is not enabled for %s",
                             controllers[i].name, folder);

        /* v1 refuses more CPU than the parent has, and the parent's limit then holds instead. */
        AUTO_FREE char *value = text_format("%" PRIu64, values[i]);
        if (file_write_setting(AT_FDCWD, file, value, error) < 0 &&
            !(i == CONTROLLER_CPU && !tree->unified && error && error->system_errno == EINVAL))
            return -ERROR_INTERNAL;
    }
    return 0;
}

int cgroup_remove(const struct text_list *paths, struct error *error) {
    struct deadline deadline = deadline_in_scaled(5 * SECOND);
    for (size_t i = 0; i < paths->count; i++) {
        /* A thread can stay in its cgroup for a moment after its process is reported dead, and v1
         * has no event for that. */
        while (rmdir(paths->items[i]) < 0 && errno != ENOENT) {
            if (errno != EBUSY || deadline_passed(deadline))
                return error_system(error, "cannot remove the cgroup %s", paths->items[i]);
            poll(NULL, 0, 2);
        }
    }
    return 0;
}
