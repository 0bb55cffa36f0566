/* Preloaded into the server by tests/e2e/test_crashes.py, to kill it after a chosen step.
 *
 * A step is a call that has changed something outside the process: a file, a folder, a child, or a
 * keeper. BERTH_TEST_FUSE names a file that holds one 64-bit number, which the test sets and each
 * step lowers by one. The step that brings it to zero is the server's last.
 *
 * Calls that would leave the next server what the step before did are not steps: those that fail,
 * and a flush that follows no write. A run of writes is one step, which ends after the first. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/frame.h"
#include "wire/message.h"

#define FUSE_VARIABLE "BERTH_TEST_FUSE"

enum effect {
    EFFECT_NONE,
    EFFECT_WRITE,
    EFFECT_FLUSH,
    EFFECT_OTHER,
};

static _Atomic int64_t *fuse;
static _Thread_local enum effect previous;

__attribute__((constructor)) static void attach(void) {
    int fd = open(getenv(FUSE_VARIABLE) ?: "", O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof *fuse, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED) {
        perror("cannot map the file that " FUSE_VARIABLE " names");
        _exit(EXIT_FAILURE);
    }
    close(fd);
    fuse = shared;

    /* The programs that the server runs are left alone. */
    unsetenv("LD_PRELOAD");
}

static void note(enum effect effect, const char *call, const char *subject) {
    if (!fuse || effect == EFFECT_NONE)
        return;
    bool was_writing = TAKE(previous, effect) == EFFECT_WRITE;
    if ((effect == EFFECT_WRITE && was_writing) || (effect == EFFECT_FLUSH && !was_writing))
        return;

    /* So that the test knows which cgroups to look for, among those of other servers. */
    if (strcmp(call, "mkdir") == 0 && strstr(subject, "/cgroup/"))
        dprintf(STDERR_FILENO, "fuse: made %s\n", subject);

    if (atomic_fetch_sub(fuse, 1) == 1) {
        dprintf(STDERR_FILENO, "fuse: blew after %s %s\n", call, subject);
        raise(SIGKILL);
    }
}

/* Replies to clients change nothing, and nor does the steady asking after each VM's health. */
static enum effect effect_of_sending(int socket, const struct msghdr *message) {
    int domain = 0;
    getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    const uint8_t *header = message->msg_iov->iov_base;
    bool watch = message->msg_iov->iov_len >= FRAME_HEADER_SIZE &&
                 (header[2] | header[3] << 8) == MESSAGE_WATCH;
    return domain == AF_UNIX && !watch ? EFFECT_OTHER : EFFECT_NONE;
}

#define WRAP(effect, subject, type, name, parameters, ...)                       \
    type name parameters {                                                       \
        type result = ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(__VA_ARGS__); \
        if (result >= 0)                                                         \
            note(effect, #name, subject);                                        \
        return result;                                                           \
    }

/* clang-format off */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
WRAP(EFFECT_WRITE, "", ssize_t, pwrite64,
     (int fd, const void *bytes, size_t length, off64_t at), fd, bytes, length, at)
WRAP(EFFECT_WRITE, "", ssize_t, copy_file_range,
     (int from, off64_t *from_at, int to, off64_t *to_at, size_t length, unsigned flags),
     from, from_at, to, to_at, length, flags)
WRAP(EFFECT_FLUSH, "", int, fsync, (int fd), fd)
WRAP(EFFECT_FLUSH, "", int, fdatasync, (int fd), fd)

WRAP(EFFECT_OTHER, path, int, mkdir, (const char *path, mode_t mode), path, mode)
WRAP(EFFECT_OTHER, path, int, mkdirat, (int in, const char *path, mode_t mode), in, path, mode)
WRAP(EFFECT_OTHER, path, int, rmdir, (const char *path), path)
WRAP(EFFECT_OTHER, path, int, unlink, (const char *path), path)
WRAP(EFFECT_OTHER, path, int, unlinkat, (int in, const char *path, int flags), in, path, flags)
WRAP(EFFECT_OTHER, to, int, rename, (const char *from, const char *to), from, to)
WRAP(EFFECT_OTHER, to, int, renameat,
     (int from_in, const char *from, int to_in, const char *to), from_in, from, to_in, to)
WRAP(EFFECT_OTHER, to, int, renameat2,
     (int from_in, const char *from, int to_in, const char *to, unsigned flags),
     from_in, from, to_in, to, flags)
WRAP(EFFECT_OTHER, to, int, linkat,
     (int from_in, const char *from, int to_in, const char *to, int flags),
     from_in, from, to_in, to, flags)

WRAP(EFFECT_OTHER, path, int, posix_spawn,
     (pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
      const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]),
     pid, path, actions, attributes, arguments, environment)
WRAP(EFFECT_OTHER, "", int, kill, (pid_t pid, int number), pid, number)
WRAP(EFFECT_OTHER, "", int, pidfd_send_signal,
     (int fd, int number, siginfo_t *details, unsigned flags), fd, number, details, flags)
WRAP(effect_of_sending(fd, message), "", ssize_t, sendmsg,
     (int fd, const struct msghdr *message, int flags), fd, message, flags)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
/* clang-format on */
