#include "agent/workload.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "agent/budget.h"
#include "agent/counters.h"
#include "agent/loop.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define WORKLOAD "workload"
#define CONTROLLERS "+cpu +memory +pids"
#define FREEZE_PATIENCE (3 * SECOND)

static int root = -1;
static int folder = -1;
static int freezer = -1; /* kept open, since every restore waits for the thaw */
static bool frozen;
static struct text_list strays; /* the other cgroups at the top that we have frozen */

static int set_limit(const char *name, uint64_t value, struct error *error) {
    AUTO_FREE char *text = text_format("%" PRIu64, value);
    return file_write_setting(folder, name, text, error);
}

int workload_open(struct error *error) {
    root = TRY(directory_open(AT_FDCWD, CGROUP_ROOT, error));
    TRY(file_write_setting(root, "cgroup.subtree_control", CONTROLLERS, error));
    if (mkdirat(root, WORKLOAD, 0755) < 0)
        return error_system(error, "cannot make the workload's cgroup");

    folder = TRY(directory_open(root, WORKLOAD, error));
    freezer = TRY(file_open(folder, "cgroup.freeze", O_WRONLY, error));
    TRY(file_write_setting(folder, "cgroup.subtree_control", CONTROLLERS, error));
    TRY(set_limit("memory.max", budget()->workload_memory, error));
    return set_limit("pids.max", budget()->workload_tasks, error);
}

int workload_folder(void) {
    return folder;
}

int workload_count(const char *file, const char *key, uint64_t *ret_sum, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(root, ".", &names, error));

    *ret_sum = 0;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", names.items[i], file);
        uint64_t value = 0;
        if (counter_read(root, path, key, &value, NULL) >= 0)
            *ret_sum += value;
    }
    return 0;
}

/* A container engine moves what it starts to cgroups of its own, beside the workload's. One that is
 * frozen already is left for its owner to thaw. */
static void freeze_strays(void) {
    /* A folder has two links, and one for each folder in it. */
    struct stat status;
    AUTO(text_list_clear) struct text_list names = {0};
    if (fstat(root, &status) < 0 || status.st_nlink == 3 ||
        directory_list(root, ".", &names, NULL) < 0)
        return;

    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = text_format("%s/cgroup.freeze", names.items[i]);
        uint64_t is_frozen = 0;
        if (counter_read(root, path, NULL, &is_frozen, NULL) >= 0 && !is_frozen &&
            file_write_setting(root, path, "1", NULL) >= 0)
            text_list_add(&strays, names.items[i]);
    }
}

static void thaw_strays(void) {
    for (size_t i = 0; i < strays.count; i++) {
        AUTO_FREE char *path = text_format("%s/cgroup.freeze", strays.items[i]);
        file_write_setting(root, path, "0", NULL);
    }
    text_list_clear(&strays);
}

static int wait_until_frozen(const char *cgroup, struct deadline deadline, struct error *error) {
    AUTO_FREE char *path = text_format("%s/cgroup.events", cgroup);
    AUTO_CLOSE int events = TRY(file_open(root, path, O_RDONLY, error));
    for (;;) {
        char text[128] = "";
        if (pread(events, text, sizeof text - 1, 0) < 0)
            return error_system(error, "cannot read cgroup.events");
        if (strstr(text, "frozen 1"))
            return 0;
        if (io_wait(events, POLLPRI, deadline, NULL) < 0)
            return error_set(error, ERROR_UNAVAILABLE, "some of its processes did not stop");
    }
}

int workload_freeze(struct error *error) {
    if (write(freezer, "1", 1) < 0)
        return error_system(error, "cannot freeze the workload");
    frozen = true;
    running_time_pause();

    /* The engine stops first, so that it starts nothing behind our back. */
    struct deadline deadline = deadline_in(FREEZE_PATIENCE);
    int result = wait_until_frozen(WORKLOAD, deadline, error);
    freeze_strays();
    for (size_t i = 0; i < strays.count && result >= 0; i++)
        result = wait_until_frozen(strays.items[i], deadline, error);
    return error_wrap(result, error, "waiting for the workload to freeze");
}

int workload_thaw(struct error *error) {
    if (frozen && write(freezer, "0", 1) < 0)
        return error_system(error, "cannot thaw the workload");
    thaw_strays();
    frozen = false;
    running_time_resume();
    return 0;
}

bool workload_is_frozen(void) {
    return frozen;
}
