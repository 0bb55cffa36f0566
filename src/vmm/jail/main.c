/* berth-jail: confines a child, which then becomes a VMM, a keeper or a gateway. See plan.h. */
#include <grp.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "vmm/jail/steps.h"

/* Who the program is inside its user namespace. Not 0, so exec leaves it no capabilities. */
#define INNER_ID 1000
#define OPEN_FILES_MAX 2048
#define GATEWAY_OPEN_FILES_MAX 20480

/* The jail's own descriptors are moved up here, clear of those that the program is to have. */
#define OWN_FDS_START 32

#define NAMESPACES (CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)

static bool send_word(int socket, uint32_t word) {
    return io_send(socket, &word, sizeof word, NULL, DEADLINE_NEVER, NULL) >= 0;
}

static bool receive_word(int socket, uint32_t *ret_word) {
    return TEMP_FAILURE_RETRY(read(socket, ret_word, sizeof *ret_word)) == sizeof *ret_word;
}

/* Only a process outside the new user namespace can give it a uid, so the launcher is asked to. */
static int wait_for_id_maps(int launcher, struct error *error) {
    uint32_t failure = 0;
    if (!send_word(launcher, 0) || !receive_word(launcher, &failure))
        return error_set(error, ERROR_DISCONNECTED, "the jail's launcher has ended");
    errno = (int)failure;
    return failure != 0 ? error_system(error, "cannot map a uid into the user namespace") : 0;
}

static int write_id_maps(pid_t child, uid_t uid, gid_t gid, struct error *error) {
    AUTO_FREE char *path = text_format("/proc/%d", child);
    AUTO_FREE char *uid_map = text_format("%d %u 1", INNER_ID, uid);
    AUTO_FREE char *gid_map = text_format("%d %u 1", INNER_ID, gid);
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, path, error));
    TRY(file_write_setting(folder, "setgroups", "deny", error));
    TRY(file_write_setting(folder, "uid_map", uid_map, error));
    return file_write_setting(folder, "gid_map", gid_map, error);
}

static int move_aside(int fd, struct error *error) {
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, OWN_FDS_START);
    if (moved < 0)
        return error_system(error, "cannot move a descriptor");
    close(fd);
    return moved;
}

/* Descriptors that come with the frame are given the numbers from `next_fd` on. */
static int receive(int server, int next_fd, const struct schema *schema, struct buffer *input,
                   void *ret_value, struct error *error) {
    struct frame frame;
    size_t used = 0;
    while (!TRY(frame_parse(input->data, input->length, &frame, &used, error))) {
        AUTO(io_fds_close) struct io_fds fds = {0};
        TRY(io_receive(server, input, 64 * KIB, &fds, DEADLINE_NEVER, error));
        if (TAKE(fds.count, 0) == 0)
            continue;

        AUTO_CLOSE int fd = TRY(move_aside(fds.fds[0], error));
        if (dup2(fd, next_fd++) < 0)
            return error_system(error, "cannot take a descriptor");
    }
    return schema_decode(schema, frame.payload, frame.length, ret_value, error);
}

/* Returns the jail's uid, as the child knows it until it is locked in. */
static int prepare(const struct jail_plan *plan, int launcher, struct error *error) {
    uint32_t own_pid = 0;
    if (!receive_word(launcher, &own_pid))
        return error_set(error, ERROR_DISCONNECTED, "the jail's launcher has ended");
    uid_t owner = plan->mode == JAIL_OWN_UID ? JAIL_UID_BASE + own_pid : INNER_ID;

    /* The keeper has another uid, and must be able to connect to the sockets that a VMM makes. */
    umask(0);

    if (plan->mode == JAIL_SHARED_UID)
        TRY(wait_for_id_maps(launcher, error));
    if (plan->mode != JAIL_NONE && sethostname("jail", strlen("jail")) < 0)
        return error_system(error, "cannot use the new namespaces");
    if (plan->mode != JAIL_NONE && (plan->tap == TAP_HANDED || plan->tap == TAP_NAMED))
        TRY(jail_make_tap(plan, owner, error));
    TRY(jail_begin_root(plan, error));
    TRY(jail_fill_root(plan, plan->mounts.items, plan->mounts.count, owner, error));
    return (int)owner;
}

/* As root, the user namespace comes last, so that it owns none of the others: even a program that
 * gained every capability in it could change no mount and no interface. */
static int give_up_root(int launcher, struct error *error) {
    if (setgroups(0, NULL) < 0 || unshare(CLONE_NEWUSER) < 0)
        return error_system(error, "cannot make a user namespace");
    TRY(wait_for_id_maps(launcher, error));
    if (setresgid(INNER_ID, INNER_ID, INNER_ID) < 0 || setresuid(INNER_ID, INNER_ID, INNER_ID) < 0)
        return error_system(error, "cannot take the jail's uid");
    return 0;
}

static int limit_resources(const struct jail_plan *plan, rlim_t file_size, struct error *error) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t open_files =
        MIN(files.rlim_max, plan->tap == TAP_LISTENED_TO ? GATEWAY_OPEN_FILES_MAX : OPEN_FILES_MAX);

    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_files, open_files}) < 0 ||
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_size, file_size}) < 0)
        return error_system(error, "cannot set resource limits");
    return 0;
}

static int lock_in(const struct jail_plan *plan, const struct jail_order *order, uid_t owner,
                   int launcher, struct error *error) {
    TRY(jail_fill_root(plan, order->mounts.items, order->mounts.count, owner, error));
    if (plan->mode != JAIL_NONE)
        TRY(jail_enter_root(error));
    if (plan->mode == JAIL_OWN_UID)
        TRY(give_up_root(launcher, error));

    TRY(limit_resources(plan, order->file_size_limit, error));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_system(error, "cannot set no_new_privs");
    return plan->mode == JAIL_NONE ? 0 : jail_filter_system_calls(plan, error);
}

static int become_program(const struct jail_plan *plan, int server, int launcher, int next_fd,
                          struct error *error) {
    launcher = TRY(move_aside(launcher, error));
    uid_t owner = (uid_t)TRY(prepare(plan, launcher, error));

    AUTO(buffer_clear) struct buffer input = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    struct jail_order order = {0};
    TRY(io_send(server, "", 1, NULL, DEADLINE_NEVER, error));
    TRY(receive(server, next_fd, jail_order_schema, &input, &order, error));

    AUTO(text_list_clear) struct text_list arguments = {0};
    AUTO(text_list_clear) struct text_list environment = {0};
    text_list_add_all(&arguments, order.arguments.items, order.arguments.count);
    text_list_add_all(&environment, order.environment.items, order.environment.count);

    TRY(lock_in(plan, &order, owner, launcher, error));
    TRY(io_send(server, "", 1, NULL, DEADLINE_NEVER, error));
    if (arguments.count == 0)
        _exit(EXIT_SUCCESS);

    execve(arguments.items[0], arguments.items, environment.items ?: (char *[]){NULL});
    return error_system(error, "cannot run %s, which must be readable and executable by all",
                        arguments.items[0]);
}

/* Like fork(), but the child is the server's, and is born in its namespaces and its cgroup. */
static int clone_child(const struct jail_plan *plan, struct error *error) {
    struct clone_args arguments = {.flags = CLONE_PARENT};
    if (plan->mode != JAIL_NONE)
        arguments.flags |= NAMESPACES | (plan->mode == JAIL_SHARED_UID ? CLONE_NEWUSER : 0);
    if (plan->mode != JAIL_NONE && plan->tap != TAP_LISTENED_TO)
        arguments.flags |= CLONE_NEWNET;

    AUTO_CLOSE int cgroup = -1;
    for (size_t i = 0; i < plan->cgroups.count; i++) {
        close_fd(&cgroup);
        cgroup = TRY(directory_open(AT_FDCWD, plan->cgroups.items[i], error));

        /* Both ways spare the global lock, and the milliseconds, that moving a process costs. */
        if (plan->cgroups_unified) {
            arguments.flags |= CLONE_INTO_CGROUP;
            arguments.cgroup = (uint64_t)cgroup;
        } else {
            TRY(file_write_setting(cgroup, "tasks", "0", error));
        }
    }

    /* Container runtimes often filter clone3() out, so it is used only where it is needed. */
    long pid = arguments.flags & CLONE_INTO_CGROUP
                   ? syscall(SYS_clone3, &arguments, sizeof arguments)
                   : syscall(SYS_clone, arguments.flags | SIGCHLD, NULL, NULL, NULL, NULL);
    return pid < 0 ? error_system(error, "cannot make new namespaces") : (int)pid;
}

static _Noreturn void report_and_exit(int server, const struct error *error) {
    io_send(server, error->message, strlen(error->message), NULL, DEADLINE_NEVER, NULL);
    _exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    uint64_t number = 0;
    int server = -1;
    if (argc != 2 || !text_to_unsigned(argv[1], OWN_FDS_START - 1, &number) ||
        (server = move_aside((int)number, NULL)) < 0) {
        log_error("this program is started by \"berth serve\"");
        return EXIT_FAILURE;
    }

    const int next_fd = (int)number;
    struct error error = {0};
    struct buffer input = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    struct jail_plan plan = {0};
    int to_child = -1;
    int to_launcher = -1;
    int child = -1;
    if (receive(server, next_fd, jail_plan_schema, &input, &plan, &error) < 0 ||
        (plan.tap == TAP_LISTENED_TO && jail_open_guest_sockets(&plan, &error) < 0) ||
        io_socket_pair(&to_child, &to_launcher, &error) < 0 ||
        (child = clone_child(&plan, &error)) < 0) {
        send_word(server, 0);
        report_and_exit(server, &error);
    }

    if (child == 0) {
        close(to_child);
        become_program(&plan, server, to_launcher, next_fd, &error);
        report_and_exit(server, &error);
    }

    close(to_launcher);
    uint32_t request = 0;
    if (send_word(server, (uint32_t)child) && send_word(to_child, (uint32_t)child) &&
        receive_word(to_child, &request)) {
        bool own = plan.mode == JAIL_OWN_UID;
        uid_t uid = JAIL_UID_BASE + (uid_t)child;
        int result = write_id_maps(child, own ? uid : geteuid(), own ? uid : getegid(), &error);
        send_word(to_child, result < 0 ? (uint32_t)error.system_errno : 0);
    }
    _exit(EXIT_SUCCESS);
}
