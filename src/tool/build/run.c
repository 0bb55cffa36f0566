/* The command is the child of a small init, in a pid and a mount namespace of their own. When it
 * ends so does the init, and the kernel kills whatever else is there and drops its mounts. */
#include "tool/build/run.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "tool/build/disks.h"
#include "tool/build/fixtures.h"

/* All but /proc are the builder's own. */
static const struct borrowed {
    const char *path;
    bool is_folder;
} borrowed[] = {
    {"/proc", true},       {"/sys", true},           {"/dev", true},
    {"/etc/hosts", false}, {"/etc/hostname", false}, {"/etc/resolv.conf", false},
};

struct run {
    const struct wire_build *job;
    struct account account;
    struct text_list environment;
    struct text_list mount_points; /* the real path for each of `borrowed` */
    struct error *failure;         /* shared with the children, and empty unless one fails */
};

static void run_clear(struct run *run) {
    account_clear(&run->account);
    text_list_clear(&run->environment);
    text_list_clear(&run->mount_points);
    if (run->failure)
        munmap(run->failure, sizeof *run->failure);
}
DEFINE_AUTO_VALUE(struct run, run_clear)

struct lookup {
    const char *user;
    struct account *account;
};

static int look_up(void *context, struct error *error) {
    const struct lookup *lookup = context;
    return account_find(*lookup->user ? lookup->user : "0", lookup->account, error);
}

int root_find_account(const char *user, struct account *ret_account, struct error *error) {
    return root_confine(look_up, &(struct lookup){user, ret_account}, error);
}

/* Returns only on failure. */
static int become_command(const struct run *run, struct error *error) {
    const struct account *account = &run->account;
    AUTO_CLOSE int nothing = TRY(file_open(AT_FDCWD, "/dev/null", O_RDONLY, error));
    if (signal(SIGPIPE, SIG_DFL) == SIG_ERR || setsid() < 0 ||
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}) < 0 ||
        dup2(nothing, STDIN_FILENO) < 0 || dup2(STDOUT_FILENO, STDERR_FILENO) < 0 ||
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        return error_system(error, "cannot set the command up");

    /* Opening /dev/stdout opens the pipe anew, which only its owner may do. */
    if (fchown(STDOUT_FILENO, account->uid, account->gid) < 0 ||
        setgroups(account->group_count, account->groups) < 0 ||
        setresgid(account->gid, account->gid, account->gid) < 0 ||
        setresuid(account->uid, account->uid, account->uid) < 0)
        return error_system(error, "cannot become the user \"%s\"", run->job->user);
    if (chdir(run->job->path) < 0)
        return error_system(error, "cannot enter the folder %.256s", run->job->path);

    AUTO(text_list_clear) struct text_list arguments = {0};
    text_list_add_all(&arguments, run->job->arguments.items, run->job->arguments.count);
    environ = run->environment.items;
    execvp(arguments.items[0], arguments.items);
    if (errno == ENOENT)
        return error_set(error, ERROR_NOT_FOUND,
                         "cannot run \"%.256s\": the image lacks it, or its interpreter",
                         arguments.items[0]);
    return error_system(error, "cannot run \"%.256s\"", arguments.items[0]);
}

static int describe_end(int status, struct error *error) {
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return 0;

    /* A shell reports its child's signal as a status, with 128 added. */
    bool exited = WIFEXITED(status);
    int number = exited ? WEXITSTATUS(status) : WTERMSIG(status);
    bool was_killed = number == (exited ? 128 + SIGKILL : SIGKILL);
    return error_set(error, ERROR_PRECONDITION, "it %s %d%s",
                     exited ? "exited with status" : "was killed by signal", number,
                     was_killed ? ", perhaps for lack of memory; see build_config.memory_bytes"
                                : "");
}

static int enter_root(const struct run *run, struct error *error) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || unshare(CLONE_NEWNS) < 0)
        return error_system(error, "cannot make a mount namespace");

    for (size_t i = 0; i < ARRAY_SIZE(borrowed); i++) {
        const char *point = run->mount_points.items[i];
        int result = text_equal(borrowed[i].path, "/proc")
                         ? mount("proc", point, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL)
                         : mount(borrowed[i].path, point, NULL, MS_BIND | MS_REC, NULL);
        if (result < 0)
            return error_system(error, "cannot mount %s", borrowed[i].path);
    }

    /* Moved over the old root first, or the kernel would refuse the command a user namespace. */
    if (mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        return error_system(error, "cannot enter the root");
    return 0;
}

static int be_init(const struct run *run, struct error *error) {
    TRY(enter_root(run, error));
    pid_t command = fork();
    if (command < 0)
        return error_system(error, "cannot fork");
    if (command == 0) {
        become_command(run, error);
        _exit(EXIT_FAILURE);
    }

    int status = 0;
    for (pid_t ended; (ended = wait(&status)) != command;)
        if (ended < 0 && errno != EINTR)
            return error_system(error, "cannot wait for the command");
    return error->code == ERROR_NONE ? describe_end(status, error) : -(int)error->code;
}

static int run_and_wait(struct run *run, struct error *error) {
    void *shared =
        mmap(NULL, sizeof *run->failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_system(error, "cannot share memory");
    run->failure = shared;

    pid_t init = unshare(CLONE_NEWPID) < 0 ? -1 : fork();
    if (init == 0)
        _exit(be_init(run, run->failure) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);

    int status = 0;
    if (init < 0 || TEMP_FAILURE_RETRY(waitpid(init, &status, 0)) < 0)
        return error_system(error, "cannot start the command");
    return run->failure->code == ERROR_NONE ? describe_end(status, error)
                                            : error_copy(error, run->failure);
}

static int prepare(struct run *run, struct scaffold *scaffold, struct error *error) {
    const struct wire_build *job = run->job;
    AUTO_FREE char *directory = NULL;
    TRY(root_find_account(job->user, &run->account, error));
    TRY(root_resolve(job->path, &directory, error));
    TRY(root_make_folder(directory, NULL, NULL, error));

    for (size_t i = 0; i < ARRAY_SIZE(borrowed); i++) {
        AUTO_FREE char *real = NULL;
        TRY(scaffold_add(scaffold, borrowed[i].path, borrowed[i].is_folder, &real, error));
        text_list_add(&run->mount_points, real);
    }

    text_list_add(&run->environment, "PATH=" BUILD_DEFAULT_PATH);
    text_list_add_format(&run->environment, "HOME=%s", run->account.home);
    if (*job->certificate)
        TRY(scaffold_trust(scaffold, job->certificate, &run->environment, error));
    for (size_t i = 0; i < job->environment.count; i++)
        text_list_set_variable(&run->environment, job->environment.items[i]);
    return 0;
}

int run_in_root(const struct wire_build *job, struct error *error) {
    AUTO(run_clear) struct run run = {.job = job};
    struct scaffold scaffold = {0};
    int result = prepare(&run, &scaffold, error);
    if (result >= 0)
        result = run_and_wait(&run, error);

    int removed = scaffold_remove(&scaffold, result < 0 ? NULL : error);
    return result < 0 ? result : removed;
}
