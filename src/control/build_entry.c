#include "control/build_entry.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/catalog.h"
#include "control/cluster/internal.h"
#include "control/pool_orders.h"
#include "control/tenancy/quotas.h"
#include "store/builds.h"
#include "store/catalog.h"
#include "store/scope.h"

struct build_entry *entry_new(struct control *control, struct build_job *job,
                              struct chore *waiter) {
    struct build_entry *entry = NEW(struct build_entry);
    entry->job = TAKE_STRUCT(*job);
    entry->waiter = waiter;

    struct build_run *run = &entry->run;
    run->control = control;
    run->organisation = entry->job.organisation;
    text_copy(run->template, sizeof run->template, entry->job.template);
    run->size = entry->job.size;
    run->log = BUILD_LOG_OF(control, entry->job.id);
    run->deadline = DEADLINE_NEVER;
    run->cancel_fd = -1;
    return entry;
}

void entry_free(struct build_entry *entry) {
    if (!entry)
        return;
    build_log_flush(&entry->run.log);
    build_job_clear(&entry->job);
    build_plan_clear(&entry->run.plan);
    build_secrets_clear(&entry->run.secrets);
    recipe_clear(&entry->run.recipe);
    close_fd(&entry->run.cancel_fd);
    free(entry);
}

void entry_recover(struct build_entry *entry) {
    const struct build_job *job = &entry->job;
    if (job->has_secrets)
        entry->result = error_set(&entry->failure, ERROR_UNAVAILABLE,
                                  "the server was restarted, and a build's credentials and secrets "
                                  "are never stored; submit it again");
    else if (job->attempts >= BUILD_ATTEMPTS_MAX)
        entry->result =
            error_set(&entry->failure, ERROR_UNAVAILABLE,
                      "the server died %d times while it ran this build", BUILD_ATTEMPTS_MAX);

    if (entry->result < 0 || job->canceled)
        entry->phase = ENTRY_DONE;
}

/* Inside a transaction. `next` shares the entry's tags. */
static int commit(struct build_entry *entry, struct transaction *transaction,
                  const struct build_job *next, struct error *error) {
    struct control *control = entry->run.control;
    TRY(duties_require_stewardship(control, error));
    TRY(store_update_build(control->store, next, error));
    TRY(transaction_commit(transaction, error));
    entry->job = *next;

    struct sandbox_id topic = build_topic(&next->id);
    control_announce(control, &topic);
    return 0;
}

static int save(struct build_entry *entry, const struct build_job *next, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(entry->run.control->store, STORE_DURABLE, &transaction, error));
    return commit(entry, &transaction, next, error);
}

static void *work(void *argument) {
    struct build_entry *entry = argument;
    AUTO(scope_end) struct scope scope = scope_enter(&entry->run.organisation);
    entry->result = build_run_execute(&entry->run, &entry->failure);
    entry->phase = ENTRY_DONE;
    chore_poke(entry->waiter);
    return NULL;
}

static int launch(struct build_entry *entry, struct error *error) {
    struct build_run *run = &entry->run;
    TRY(store_get_build_plan(run->control->store, &entry->job.id, &run->plan, error));
    run->deadline = deadline_in(run->plan.timeout);
    run->cancel_fd = eventfd(0, EFD_CLOEXEC);
    if (run->cancel_fd < 0)
        return error_system(error, "cannot start the build");

    entry->phase = ENTRY_WORKING;
    TRY(thread_start(work, entry, &entry->thread, error));
    entry->has_thread = true;
    return 0;
}

int entry_begin(struct build_entry *entry, struct error *error) {
    bool is_repeated = entry->job.started_at != 0;
    struct build_job next = entry->job;
    next.state = BUILD_RUNNING;
    next.attempts++;
    next.started_at = clock_wall();
    TRY(save(entry, &next, error));
    if (is_repeated)
        build_log_add(&entry->run.log, "the server was restarted, so the build begins again");

    struct error failure;
    if (launch(entry, &failure) < 0) {
        entry->result = error_copy(&entry->failure, &failure);
        entry->phase = ENTRY_DONE;
    }
    return 0;
}

void entry_interrupt(struct build_entry *entry) {
    if (entry->run.cancel_fd >= 0)
        eventfd_write(entry->run.cancel_fd, 1);
}

int entry_cancel(struct build_entry *entry, struct error *error) {
    struct build_job next = entry->job;
    next.canceled = true;
    TRY(save(entry, &next, error));

    if (entry->phase == ENTRY_WAITING)
        entry->phase = ENTRY_DONE;
    entry_interrupt(entry);
    return 0;
}

/* Inside a transaction, so that a reader finds the line when, and only when, the build has ended.
 */
static int end(struct build_entry *entry, struct transaction *transaction, struct build_job *next,
               char *last_line, struct error *error) {
    next->completed_at = clock_wall();
    struct build_line line = {.created_at = next->completed_at, .text = last_line};
    TRY(store_add_build_lines(entry->run.control->store, &next->id, &line, 1, error));
    return commit(entry, transaction, next, error);
}

static int publish(struct build_entry *entry, struct error *error) {
    const struct build_run *run = &entry->run;
    struct build_job next = entry->job;
    next.state = BUILD_SUCCEEDED;
    next.digest = run->release.digest;
    AUTO_FREE char *line = text_format("published %s@sha256:%s", next.template, next.digest.text);
    const struct tag_record target = {.release = run->release, .build = next.id, .size = next.size};

    AUTO(scope_end) struct scope scope = scope_enter(&run->organisation);
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(run->control->store, STORE_DURABLE, &transaction, error));
    TRY(catalog_publish(run->control, next.template, run->recipe.description, &target, &next.tags,
                        error));
    TRY(store_set_release_size(run->control->store, next.template, &next.digest,
                               (int64_t)run->disk_bytes, error));
    TRY(quota_admit_stored(run->control, &run->organisation, true, error));
    TRY(end(entry, &transaction, &next, line, error));
    pool_orders_renew(run->control);
    return 0;
}

static int fail(struct build_entry *entry, enum build_state state, const struct error *failure,
                struct error *error) {
    struct build_job next = entry->job;
    next.state = state;
    next.failure = *failure;
    AUTO_FREE char *line = text_format("failed: %s", failure->message);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(entry->run.control->store, STORE_DURABLE, &transaction, error));
    return end(entry, &transaction, &next, line, error);
}

static int put_back(struct build_entry *entry, struct error *error) {
    struct build_job next = entry->job;
    next.state = BUILD_PENDING;
    next.attempts--;
    return save(entry, &next, error);
}

int entry_conclude(struct build_entry *entry, bool stopping, struct error *error) {
    if (TAKE(entry->has_thread, false))
        pthread_join(entry->thread, NULL);
    build_log_flush(&entry->run.log);

    struct error failure = entry->failure;
    if (entry->job.canceled)
        error_fill(&failure, ERROR_INTERRUPTED, 0, "the build was canceled");
    else if (entry->result >= 0)
        return publish(entry, &failure) >= 0 ? 0
                                             : fail(entry, BUILD_PUBLISH_FAILED, &failure, error);
    else if (deadline_passed(entry->run.deadline))
        error_fill(&failure, ERROR_TIMED_OUT, 0,
                   "the build did not end within its timeout of %" PRId64 " s",
                   howmany(entry->run.plan.timeout, SECOND));
    else if (stopping && entry->result == -ERROR_INTERRUPTED)
        return put_back(entry, error);
    return fail(entry, BUILD_FAILED, &failure, error);
}
