#include "agent/cgroup.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/budget.h"
#include "agent/counters.h"
#include "agent/loop.h"
#include "agent/workload.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define NESTING_MAX 16

struct cgroup {
    char name[32];
    struct watch events; /* open while it is retired but not empty */
    void (*on_gone)(void *owner);
    void *owner;
};

static struct cgroup *spare;

static int write_setting(const struct cgroup *cgroup, const char *name, const char *value,
                         struct error *error) {
    AUTO_FREE char *path = text_format("%s/%s", cgroup->name, name);
    return file_write_setting(workload_folder(), path, value, error);
}

static int set_limits(const struct cgroup *cgroup, struct error *error) {
    AUTO_FREE char *memory = text_format("%" PRIu64, budget()->command_memory);
    AUTO_FREE char *tasks = text_format("%" PRIu64, budget()->command_tasks);
    TRY(write_setting(cgroup, "memory.max", memory, error));
    return write_setting(cgroup, "pids.max", tasks, error);
}

int cgroup_new(struct cgroup **ret_cgroup, struct error *error) {
    static uint64_t last_number;

    /* It is empty, so the guest's root may have tidied it away. */
    if (spare && file_exists(workload_folder(), spare->name)) {
        *ret_cgroup = TAKE_POINTER(spare);
        return 0;
    }
    free(TAKE_POINTER(spare));

    AUTO_FREE struct cgroup *cgroup = NEW(struct cgroup);
    cgroup->events.fd = -1;
    snprintf(cgroup->name, sizeof cgroup->name, "command-%" PRIu64, ++last_number);
    if (mkdirat(workload_folder(), cgroup->name, 0755) < 0)
        return error_system(error, "cannot make a cgroup for the command");

    int result = set_limits(cgroup, error);
    if (result < 0) {
        unlinkat(workload_folder(), cgroup->name, AT_REMOVEDIR);
        return result;
    }
    *ret_cgroup = TAKE_POINTER(cgroup);
    return 0;
}

void cgroup_prepare_spare(void) {
    if (!spare)
        cgroup_new(&spare, NULL);
}

int cgroup_open(const struct cgroup *cgroup, struct error *error) {
    return directory_open(workload_folder(), cgroup->name, error);
}

int cgroup_kill(const struct cgroup *cgroup, struct error *error) {
    return write_setting(cgroup, "cgroup.kill", "1", error);
}

bool cgroup_saw_oom_kill(const struct cgroup *cgroup) {
    AUTO_FREE char *path = text_format("%s/memory.events", cgroup->name);
    uint64_t kills = 0;
    return counter_read(workload_folder(), path, "oom_kill", &kills, NULL) >= 0 && kills > 0;
}

/* A command that runs as root may have made cgroups of its own inside. */
static void remove_nested(int parent, const char *name, unsigned depth) {
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != EBUSY || depth == NESTING_MAX)
        return;

    AUTO_CLOSE int folder = directory_open(parent, name, NULL);
    AUTO(text_list_clear) struct text_list names = {0};
    if (folder < 0 || directory_list(folder, ".", &names, NULL) < 0)
        return;
    for (size_t i = 0; i < names.count; i++)
        remove_nested(folder, names.items[i], depth + 1);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void finish(struct cgroup *cgroup) {
    watch_close(&cgroup->events);
    if (cgroup->on_gone)
        cgroup->on_gone(cgroup->owner);
    free(cgroup);
}

static void finish_if_empty(void *owner) {
    struct cgroup *cgroup = owner;
    char text[128] = "";
    if (pread(cgroup->events.fd, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1"))
        return;

    remove_nested(workload_folder(), cgroup->name, 0);
    finish(cgroup);
}

static int watch_events(struct cgroup *cgroup, struct error *error) {
    AUTO_FREE char *path = text_format("%s/cgroup.events", cgroup->name);
    int fd = TRY(file_open(workload_folder(), path, O_RDONLY, error));
    cgroup->events = (struct watch){.fd = fd, .on_ready = finish_if_empty, .owner = cgroup};
    return watch_start(&cgroup->events, EPOLLPRI, error);
}

void cgroup_retire(struct cgroup *cgroup, void (*on_gone)(void *owner), void *owner) {
    cgroup->on_gone = on_gone;
    cgroup->owner = owner;
    if (cgroup->events.started)
        return;

    struct error error;
    if (unlinkat(workload_folder(), cgroup->name, AT_REMOVEDIR) == 0 || errno == ENOENT) {
        finish(cgroup);
    } else if (watch_events(cgroup, &error) < 0) {
        log_warning("leaving a cgroup behind: %s", error.message);
        finish(cgroup);
    } else {
        finish_if_empty(cgroup);
    }
}
