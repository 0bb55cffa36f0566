#include "vmm/filter.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>

#include "base/text.h"

DEFINE_AUTO_POINTER(void, seccomp_release)

static int add_rules(scmp_filter_ctx filter, const char *names, bool threads) {
    AUTO_FREE char *copy = text_duplicate(names);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0)
            TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0));
    }

    TRY(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1,
                         SCMP_A0(SCMP_CMP_EQ, AF_UNIX)));
    if (!threads)
        return 0;

    const uint64_t watched = CLONE_THREAD | CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
                             CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                            SCMP_A0(SCMP_CMP_MASKED_EQ, watched, CLONE_THREAD));
}

int filter_install(const char *names, bool threads, enum filter_refusal refusal,
                   struct error *error) {
    AUTO(seccomp_release) void *filter =
        seccomp_init(refusal == FILTER_KILL ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(ENOSYS));

    int result = filter ? add_rules(filter, names, threads) : -ENOMEM;
    if (result >= 0)
        result = seccomp_load(filter);
    errno = -result;
    return result < 0 ? error_system(error, "cannot install a seccomp filter") : 0;
}
