#include "base/log.h"
#include "base/text.h"
#include "cli/bench/bench.h"
#include "cli/client/bodies.h"
#include "cli/signals.h"
#include "cli/verbs.h"

static const struct bench_part parts[] = {
    {"serial", "ms", {"serial_create", "serial_first_command"}, .run = bench_serial},
    {"paced", "ms", {"paced_create", "paced_first_command"}, .run = bench_paced},
    {"burst", "ms", {"burst_create", "burst_first_command"}, .run = bench_burst},
    {"command", "ms", {"command_round_trip"}, .run_in = bench_commands},
    {"suspend", "ms", {"suspend", "wake", "wake_first_command"}, .run_in = bench_suspend},
    {"fork", "ms", {"fork", "fork_first_command"}, .run_in = bench_fork},
    {"memory", "MiB", {"guest_memory_in_use"}, .run = bench_memory},
    {"files", "MB/s", {"file_upload", "file_download"}, .run_in = bench_files},
    {"stream", "MB/s", {"output_stream"}, .run_in = bench_stream},
};

static const struct bench_part *find_part(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (text_equal(name, parts[i].name))
            return &parts[i];
    return NULL;
}

static int check_bench(const struct settings *settings, struct error *error) {
    for (size_t i = 0; i < settings->operands.count; i++)
        if (!find_part(settings->operands.items[i]))
            return error_set(error, ERROR_INVALID, "there is no part \"%s\"",
                             settings->operands.items[i]);
    return body_check_sandbox(settings, error);
}

static int run_in_sandbox(struct bench *bench, const struct bench_part *part, struct series *series,
                          struct error *error) {
    struct remote_sandbox sandbox = {0};
    int result = bench_create_warm(bench, &sandbox, error);
    if (result >= 0)
        result = part->run_in(bench, &sandbox.id, series, error);
    bench_delete(bench, &bench->remote, &sandbox);
    return result;
}

static void run_part(struct bench *bench, const struct bench_part *part, json_t *results) {
    if (isatty(STDERR_FILENO))
        log_info("measuring %s", part->name);

    struct series series[BENCH_MEASURES_MAX];
    for (size_t i = 0; i < BENCH_MEASURES_MAX; i++)
        series[i] = (struct series){.name = part->measures[i], .unit = part->unit};

    struct error failure;
    int result = part->run ? part->run(bench, series, &failure)
                           : run_in_sandbox(bench, part, series, &failure);
    if (result < 0)
        bench_record(bench, &series[0], result, 0, &failure);

    for (size_t i = 0; i < BENCH_MEASURES_MAX && part->measures[i]; i++) {
        json_array_append_new(results, series_to_json(&series[i]));
        series_clear(&series[i]);
    }
}

/* This first sandbox is not timed: the first of a size waits for the template to boot. */
static int describe_sandbox(struct bench *bench, json_t **ret_facts, struct error *error) {
    struct remote_sandbox sandbox = {0};
    int result = bench_create_warm(bench, &sandbox, error);
    if (result >= 0)
        result = remote_get(&bench->remote, ret_facts, error, "/v1/sandboxes/%s", sandbox.id.text);
    bench_delete(bench, &bench->remote, &sandbox);
    return result;
}

static json_t *make_report(const struct bench *bench, const json_t *facts, json_t *results) {
    const struct settings *settings = bench->settings;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s?, s:O?, s:O?, s:s, s:i, s:i, s:i, s:O}",
        "server",      bench->remote.endpoints.api,
        "runtime",     remote_text(facts, "runtime"),
        "accelerator", remote_text(facts, "accelerator"),
        "template",    settings->snapshot ? NULL : settings->template,
        "snapshot_id", json_object_get(facts, "snapshot_id"),
        "resources",   json_object_get(facts, "resources"),
        "program",     settings->program,
        "rate",        settings->rate,
        "size_mib",    settings->transfer_mib,
        "left_behind", bench->left_behind,
        "results",     results);
    /* clang-format on */
}

/* Returns the exit status. */
static int log_failures(const struct bench *bench, const json_t *results) {
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        json_int_t failures = json_integer_value(json_object_get(result, "failures"));
        if (failures == 0)
            continue;
        log_error("%s: %lld failed, the first with: %s", remote_text(result, "name"), failures,
                  remote_text(result, "first_failure"));
        status = EXIT_FAILURE;
    }

    if (bench->unreachable)
        log_error("the benchmark was cut short, since the server could not be reached");
    if (bench->left_behind == 0)
        return status;
    log_error("the benchmark was cut short, and up to %u of its sandboxes are left to expire",
              bench->left_behind);
    return EXIT_FAILURE;
}

static int write_create(struct invocation *invocation, char **ret_text, struct error *error) {
    json_auto_t *body = NULL;
    TRY(body_for_sandbox(&invocation->remote, invocation->settings, &body, error));
    json_object_update_new(body, json_pack("{s:s, s:s, s:s}", "name", "berth bench", "idle_timeout",
                                           BENCH_IDLE_TIMEOUT, "idle_action", "delete"));
    *ret_text = json_dumps(body, JSON_COMPACT);
    return *ret_text ? 0 : error_set(error, ERROR_INTERNAL, "cannot put the request into JSON");
}

static int request_bench(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    AUTO_FREE char *create = NULL;
    TRY(write_create(invocation, &create, error));
    struct bench bench = {settings,
                          invocation->remote,
                          create,
                          {settings->program},
                          .lock = PTHREAD_MUTEX_INITIALIZER};

    json_auto_t *facts = NULL;
    TRY(describe_sandbox(&bench, &facts, error));
    bench.remote.given_up = true;

    json_auto_t *results = json_array();
    const struct text_list *chosen = &settings->operands;
    for (size_t i = 0; i < (chosen->count ?: ARRAY_SIZE(parts)) && bench_goes_on(&bench); i++)
        run_part(&bench, chosen->count > 0 ? find_part(chosen->items[i]) : &parts[i], results);
    TRY(signals_sleep(bench.remote.cancel_fd, 0, error));

    json_auto_t *report = make_report(&bench, facts, results);
    bench_print(report, settings->json);
    fflush(stdout);
    return log_failures(&bench, results);
}

const struct verb bench_verbs[] = {
    {
        .name = "bench",
        .operands = "[PART...]",
        .summary = "Measure how fast a server is",
        .notes = "Without a PART, all are measured:\n"
                 "  serial   A create and its first command, one after another\n"
                 "  paced    The same at --rate, each timed from when it was due\n"
                 "  burst    The same, --burst of them at once\n"
                 "  command  A command's round trip\n"
                 "  suspend  A suspend, a wake, and the first command after it\n"
                 "  fork     A fork, and its child's first command\n"
                 "  memory   What a new guest says that it uses, which is not the host's cost\n"
                 "  files    The upload and download of a file\n"
                 "  stream   A command's output\n\n"
                 "A p99 takes 100 samples. The exit status is 1 if anything failed. Its sandboxes\n"
                 "are deleted; if it is killed, by the server after " BENCH_IDLE_TIMEOUT ".\n",
        .example = "berth bench serial command --count 200",
        .groups = SETTINGS_SANDBOX | SETTINGS_BENCH,
        .check = check_bench,
        .request = request_bench,
        .cleans_up = true,
    },
    {0},
};
