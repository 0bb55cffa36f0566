#include "agent/workload.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "agent/budget.h"
#include "agent/loop.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CONTROLLERS "+cpu +memory +pids"
#define FREEZE_PATIENCE (3 * SECOND)

static int folder = -1;
static int freezer = -1; /* kept open, since every restore waits for the thaw */
static bool frozen;

static int set_limit(const char *name, uint64_t value, struct error *error) {
    AUTO_FREE char *text = text_format("%" PRIu64, value);
    return file_write_setting(folder, name, text, error);
}

int workload_open(struct error *error) {
    TRY(file_write_setting(AT_FDCWD, CGROUP_ROOT "/cgroup.subtree_control", CONTROLLERS, error));
    if (mkdir(CGROUP_ROOT "/workload", 0755) < 0)
        return error_system(error, "cannot make the workload's cgroup");

    folder = TRY(directory_open(AT_FDCWD, CGROUP_ROOT "/workload", error));
    freezer = TRY(file_open(folder, "cgroup.freeze", O_WRONLY, error));
    TRY(file_write_setting(folder, "cgroup.subtree_control", CONTROLLERS, error));
    TRY(set_limit("memory.max", budget()->workload_memory, error));
    return set_limit("pids.max", budget()->workload_tasks, error);
}

int workload_folder(void) {
    return folder;
}

static int wait_until_frozen(struct error *error) {
    struct deadline deadline = deadline_in(FREEZE_PATIENCE);
    AUTO_CLOSE int events = TRY(file_open(folder, "cgroup.events", O_RDONLY, error));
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
    return error_wrap(wait_until_frozen(error), error, "waiting for the workload to freeze");
}

int workload_thaw(struct error *error) {
    if (frozen && write(freezer, "0", 1) < 0)
        return error_system(error, "cannot thaw the workload");
    frozen = false;
    running_time_resume();
    return 0;
}

bool workload_is_frozen(void) {
    return frozen;
}
