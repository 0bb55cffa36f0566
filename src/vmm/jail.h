/* Starting a program in a jail. jail/plan.h says how that goes. */
#pragma once

#include "base/child.h"
#include "vmm/jail/plan.h"
#include "vmm/process.h"
#include "vmm/program.h"

/* What one program is to be given. It owns the descriptors and the lists, but only borrows the
 * mounts' paths. Zeroed, it is empty. */
struct jail {
    struct text_list arguments;
    struct text_list environment;
    struct jail_mount mounts[JAIL_MOUNTS_MAX];
    size_t mount_count;
    int fds[CHILD_FDS_MAX - 1];
    size_t fd_count;
    enum jail_tap tap;
    int tap_fd;
    uint64_t file_size_limit;
    bool overfull;

    /* From jail_prepare() on. */
    pid_t launcher;
    int socket;
    size_t fds_given;
};

/* A child that still waits then exits, but must be reaped with process_end() like any other. */
void jail_clear(struct jail *jail);
DEFINE_AUTO_VALUE(struct jail, jail_clear)

/* Mounts the program and its libraries, and makes it the first argument. */
void jail_set_program(struct jail *jail, const struct program *program);

void jail_add_mount(struct jail *jail, enum jail_mount_kind kind, const char *source,
                    const char *target);

/* Takes over `fd`, or /dev/null if it is negative. Returns the number that the program has for it.
 */
int jail_add_fd(struct jail *jail, int fd);

/* Adds the two descriptors of TAP_LISTENED_TO. */
int jail_listen_to_tap(struct jail *jail, const struct process *vmm, struct error *error);

/* Where and how strictly. */
struct jail_site {
    const char *launcher; /* berth-jail */
    enum jail_mode mode;
    const char *folder;
    const struct text_list *cgroups;
    bool cgroups_unified;
};

/* Makes a child that waits, with the tap and with the mounts and descriptors that were added so
 * far. More of both may follow, but no /dev/null. */
int jail_prepare(struct jail *jail, const struct jail_site *site, struct process *ret_process,
                 struct error *error);

/* Has the child take the rest, lock itself in and become the program. */
int jail_release(struct jail *jail, struct error *error);
