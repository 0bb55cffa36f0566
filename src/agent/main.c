/* berth-agent: the guest's init. It boots the machine, and then serves the host from one loop.
 *
 *     boot       options, mounts, network
 *     the host   transport -> link -> dispatch -> commands, lifecycle; channel tracks the replies
 *     a command  process: account, launch and cgroup start it; capture -> ring -> output keep what
 *                it prints; reaper sees it end; records remember it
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
#include "agent/pressure.h"
#include "agent/process.h"
#include "agent/reaper.h"
#include "agent/workload.h"
#include "base/log.h"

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

int main(void) {
    /* The kernel calls it "init", but the host looks for this name on the console. */
    static char name[] = "berth-agent";
    program_invocation_short_name = name;

    struct error error;
    run(&error);
    log_error("%s", error.message);
    return EXIT_FAILURE;
}
