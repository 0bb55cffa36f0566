/* The parts that do one thing at a time to a sandbox. */
#include "cli/bench/bench.h"

/* They differ little, so more would only take time. */
#define MEMORY_SAMPLES_MAX 10

enum suspend_measure {
    TO_SUSPEND,
    TO_WAKE,
    TO_WOKEN_COMMAND
};

enum fork_measure {
    TO_FORK,
    TO_CHILDS_COMMAND
};

static void time_command(struct bench *bench, const struct sandbox_id *sandbox, double began,
                         struct series *series) {
    struct error failure;
    struct bench_exit ended;
    int result = bench_run(&bench->remote, sandbox, bench->command, &ended, &failure);
    bench_record(bench, series, result, ended.at - began, &failure);
}

int bench_commands(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                   struct error *error) {
    (void)error;
    for (unsigned i = 0; i < bench->settings->count && bench_goes_on(bench); i++)
        time_command(bench, sandbox, bench_now(), series);
    return 0;
}

static bool time_action(struct bench *bench, const struct sandbox_id *sandbox, const char *action,
                        double began, struct series *series) {
    struct error failure;
    int result = bench_operate(&bench->remote, sandbox, action, NULL, &failure);
    return bench_record(bench, series, result, bench_now() - began, &failure);
}

/* It ends at a failed operation, after which the next might find nothing to do. */
int bench_suspend(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                  struct error *error) {
    (void)error;
    for (unsigned i = 0; i < bench->settings->count && bench_goes_on(bench); i++) {
        if (!time_action(bench, sandbox, "suspend", bench_now(), &series[TO_SUSPEND]))
            break;

        double began = bench_now();
        if (!time_action(bench, sandbox, "wake", began, &series[TO_WAKE]))
            break;
        time_command(bench, sandbox, began, &series[TO_WOKEN_COMMAND]);
    }
    return 0;
}

/* Only its end names the child, so it is retried, and no signal cancels it. */
static int fork_once(const struct bench *bench, const struct sandbox_id *parent,
                     struct sandbox_id *ret_child, struct error *error) {
    struct remote steadfast = bench->remote;
    steadfast.cancel_fd = -1;
    steadfast.given_up = false;

    json_auto_t *result = NULL;
    TRY(bench_operate(&steadfast, parent, "fork", &result, error));
    const json_t *child = json_array_get(json_object_get(result, "results"), 0);
    return sandbox_id_parse(remote_text(child, "sandbox_id"), ret_child, error);
}

/* It ends at a failed fork, which may have taken long. */
int bench_fork(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
               struct error *error) {
    for (unsigned i = 0; i < bench->settings->count && bench_goes_on(bench); i++) {
        /* A fork need not count as use, and the parent must not expire. */
        struct bench_exit ended;
        TRY(bench_run(&bench->remote, sandbox, bench->command, &ended, error));

        struct remote_sandbox child = {0};
        double began = bench_now();
        TRY(fork_once(bench, sandbox, &child.id, error));
        bench_record(bench, &series[TO_FORK], 0, bench_now() - began, NULL);
        time_command(bench, &child.id, began, &series[TO_CHILDS_COMMAND]);
        bench_delete(bench, &bench->remote, &child);
    }
    return 0;
}

static int read_memory(struct bench *bench, struct remote_sandbox *sandbox, double *ret_mib,
                       struct error *error) {
    TRY(bench_create_warm(bench, sandbox, error));
    json_auto_t *stats = NULL;
    TRY(remote_get(&bench->remote, &stats, error, "/v1/sandboxes/%s/stats", sandbox->id.text));

    const json_t *bytes = json_object_get(stats, "memory_current");
    if (!json_is_number(bytes))
        return error_set(error, ERROR_PROTOCOL, "the server's stats have no memory_current");
    *ret_mib = json_number_value(bytes) / (double)MIB;
    return 0;
}

int bench_memory(struct bench *bench, struct series *series, struct error *error) {
    unsigned count = MIN(bench->settings->count, MEMORY_SAMPLES_MAX);
    for (unsigned i = 0; i < count && bench_goes_on(bench); i++) {
        struct remote_sandbox sandbox = {0};
        double mib = 0;
        int result = read_memory(bench, &sandbox, &mib, error);
        bench_record(bench, series, result, mib, error);
        bench_delete(bench, &bench->remote, &sandbox);
    }
    return 0;
}
