/* A socket stays in the network namespace in which it was made. So a gateway can listen to its
 * guest while it lives, and dials, in the server's. */
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "vmm/jail/steps.h"
#include "wire/guest_network.h"

#define BACKLOG 1024

/* Of the guest's namespace alone. A container may forbid them, and nothing that is refused is then
 * let through. */
static const char *const settings[][2] = {
    {"ipv4/icmp_ratemask", "0"}, /* every refusal is sent, not one a second */

    /* Neither a late segment nor a long wait after a half-close may get a connection reset. */
    {"netfilter/nf_conntrack_tcp_be_liberal", "1"},
    {"netfilter/nf_conntrack_tcp_timeout_close_wait", "3600"},

    /* A connection from before a restore is reset, and ended flows are soon forgotten. */
    {"netfilter/nf_conntrack_tcp_loose", "0"},
    {"netfilter/nf_conntrack_tcp_timeout_syn_sent", "10"},
    {"netfilter/nf_conntrack_tcp_timeout_syn_recv", "10"},
    {"netfilter/nf_conntrack_tcp_timeout_time_wait", "10"},
    {"netfilter/nf_conntrack_udp_timeout", "10"},
    {"netfilter/nf_conntrack_udp_timeout_stream", "10"},
};

static int open_at(int number, int type, struct error *error) {
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(GUEST_REDIRECT_PORT)};
    AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&any, sizeof any) < 0 ||
        (type == SOCK_STREAM && listen(fd, BACKLOG) < 0) || dup2(fd, number) < 0)
        return error_system(error, "cannot listen in the guest's network namespace");
    return 0;
}

static int open_inside(const struct jail_plan *plan, struct error *error) {
    int vmm = (int)plan->tap_fd;
    if (setns(vmm, CLONE_NEWNET | (plan->mode == JAIL_SHARED_UID ? CLONE_NEWUSER : 0)) < 0)
        return error_system(error, "cannot enter the guest's network namespace");

    TRY(open_at(vmm, SOCK_STREAM, error));
    TRY(open_at(vmm + 1, SOCK_DGRAM, error));
    TRY(jail_install_ruleset(error));
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        AUTO_FREE char *path = text_format("/proc/sys/net/%s", settings[i][0]);
        file_write_setting(AT_FDCWD, path, settings[i][1], NULL);
    }
    return 0;
}

int jail_open_guest_sockets(const struct jail_plan *plan, struct error *error) {
    struct error *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return error_system(error, "cannot map memory");
    error_fill(outcome, ERROR_INTERNAL, 0, "the process that opens the guest's sockets was killed");

    /* There is no way back out of a user namespace, so a child that shares our descriptors goes. */
    long child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child == 0)
        _exit(open_inside(plan, outcome) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);

    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid((pid_t)child, &status, 0)) < 0)
        return error_system(error, "cannot start a process");
    return status == 0 ? 0 : error_copy(error, outcome);
}
