/* seccomp allowlists, over libseccomp. */
#pragma once

#include "base/error.h"

enum filter_refusal {
    FILTER_ENOSYS, /* for programs of others, whose libraries try calls and do without */
    FILTER_KILL,
};

/* Allows the system calls in `names`, separated by spaces; a name that this architecture lacks is
 * passed over. Besides those, sockets may be made only for AF_UNIX, and with `threads`, clone() may
 * make threads but no process and no namespace. */
int filter_install(const char *names, bool threads, enum filter_refusal refusal,
                   struct error *error);

/* What AddressSanitizer's run time and its reports need, in a build that has it. */
#ifdef __SANITIZE_ADDRESS__
#define FILTER_SANITIZER_CALLS                                                              \
    " open openat read readlink readlinkat stat fstat newfstatat getpid gettid sigaltstack" \
    " sched_yield prlimit64 futex mprotect ioctl rt_sigaction rt_sigprocmask lseek fcntl"
#else
#define FILTER_SANITIZER_CALLS ""
#endif
