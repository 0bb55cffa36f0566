/* berth-agent: the guest's init. It boots the machine, and then serves the host from one loop.
 *
 *     boot       options, mounts, network; modprobe serves the kernel from then on
 *     the host   transport -> link -> dispatch -> commands, lifecycle; channel tracks the replies
 *     a command  process: account, cgroup and launch -> lodger start it; capture -> ring -> output
 *                keep what it prints; reaper sees it end; records remember it
 *     its input  intake, into a pipe or a terminal
 *     a stream   stream: intake one way, a parcel the other; dial makes one of a TCP connection
 *     a diff     diff -> walk -> listing, compare; fixtures are left out
 *     a watch    watchers -> event_log, tracker -> change_set; both listen to an observer
 *     limits     budget, workload, pressure
 *
 * It runs as root and obeys the host without question. It is no defence against the guest's own
 * root: the host checks all that it says. It does have to outlive anything a workload does by
 * accident, since the kernel panics when init ends. */
#include "agent/boot.h"
#include "agent/budget.h"
#include "agent/channel.h"
#include "agent/dispatch.h"
#include "agent/launch.h"
#include "agent/lifecycle.h"
#include "agent/link.h"
#include "agent/modprobe.h"
#include "agent/pressure.h"
#include "agent/process.h"
#include "agent/reaper.h"
#include "agent/workload.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

static int run(struct error *error) {
    if (getpid() != 1)
        return error_set(error, ERROR_INVALID, "this is a guest's init; do not run it by hand");

    struct options options;
    TRY(boot_machine(&options, error));
    TRY(loop_open(error));
    TRY(budget_measure(error));
    TRY(workload_open(error));
    TRY(launch_open(error));
    TRY(lifecycle_open(error));
    TRY(reaper_open(process_note_exit, error));
    if (pressure_watch(error) < 0)
        log_warning("a workload that is short of memory may crawl: %s", error->message);
    TRY(link_open(options.channel, dispatch_frame, error));

    for (;;) {
        TRY(loop_run_once(error));
        channels_flush();
    }
}

/* The kernel panics as init ends, before a terminal has sent what was written to it. The kernel's
 * own log reaches the console at once, and <0> is the level that no setting hides. */
static void leave_last_words(const struct error *error) {
    AUTO_FREE char *line =
        text_format("<0>%s: error: %s\n", program_invocation_short_name, error->message);
    if (getpid() != 1 || file_write_setting(AT_FDCWD, "/dev/kmsg", line, NULL) < 0)
        log_error("%s", error->message);
}

int main(int count, char **arguments) {
    /* The kernel calls it "init", but the host looks for this name on the console. */
    static char name[] = "berth-agent";
    program_invocation_short_name = name;

    struct error error;
    if (getpid() != 1 && modprobe_is_wanted(count, arguments))
        return modprobe_run(arguments, &error) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

    run(&error);
    leave_last_words(&error);
    return EXIT_FAILURE;
}
