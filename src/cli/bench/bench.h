/* `berth bench`: what its parts share. It uses the public API alone.
 *
 * A call that is timed gets one try, so that a refusal is counted and not hidden in a longer time.
 * Times are milliseconds on the monotonic clock. */
#pragma once

#include <pthread.h>

#include "cli/bench/series.h"
#include "cli/client/remote_sandbox.h"
#include "cli/settings.h"

#define BENCH_MEASURES_MAX 3

/* After this long unused, the server deletes what a killed benchmark has left. */
#define BENCH_IDLE_TIMEOUT "15m"

struct bench {
    const struct settings *settings;
    struct remote remote;   /* for the main thread; it owns nothing */
    const char *create;     /* the request's body */
    const char *command[2]; /* the program, and NULL */

    pthread_mutex_t lock;         /* guards every series */
    _Atomic unsigned left_behind; /* sandboxes that could not be deleted */
    _Atomic bool unreachable;     /* a call found no server to connect to */
};

/* A part fills in one series for each of its measures, in their order. What it returns is a failure
 * that kept it from going on, which counts against the first. */
struct bench_part {
    const char *name;
    const char *unit;
    const char *measures[BENCH_MEASURES_MAX];
    int (*run)(struct bench *bench, struct series *series, struct error *error);

    /* Instead of `run`: it is given a sandbox that has run one command. */
    int (*run_in)(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                  struct error *error);
};

/* ---- starts.c ---- */

int bench_serial(struct bench *bench, struct series *series, struct error *error);
int bench_paced(struct bench *bench, struct series *series, struct error *error);
int bench_burst(struct bench *bench, struct series *series, struct error *error);

/* ---- rounds.c ---- */

int bench_commands(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                   struct error *error);
int bench_suspend(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                  struct error *error);
int bench_fork(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
               struct error *error);
int bench_memory(struct bench *bench, struct series *series, struct error *error);

/* ---- transfers.c ---- */

int bench_files(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                struct error *error);
int bench_stream(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                 struct error *error);

/* ---- calls.c ---- */

double bench_now(void);

/* Adds the sample, or if `result` is negative the failure. Returns whether it was the sample. */
bool bench_record(struct bench *bench, struct series *series, int result, double sample,
                  const struct error *failure);

/* False after a signal, or once the server could not be reached or a sandbox deleted. */
bool bench_goes_on(const struct bench *bench);

/* Each thread has a `remote` of its own. Whatever the result, bench_delete() must follow. */
int bench_create(const struct bench *bench, struct remote *remote, struct remote_sandbox *sandbox,
                 struct error *error);

/* The same, and it runs the command. */
int bench_create_warm(struct bench *bench, struct remote_sandbox *sandbox, struct error *error);

/* It is retried, and no signal cancels it. */
void bench_delete(struct bench *bench, const struct remote *remote, struct remote_sandbox *sandbox);

/* Returns when the operation has succeeded. `action` is as "fork"; `ret_result` may be NULL. */
int bench_operate(struct remote *remote, const struct sandbox_id *sandbox, const char *action,
                  json_t **ret_result, struct error *error);

struct bench_exit {
    double at;       /* when the exit was heard of */
    uint64_t output; /* the bytes of its standard output */
};

/* Fails unless the command exits with 0. `words` end with NULL. */
int bench_run(struct remote *remote, const struct sandbox_id *sandbox, const char *const *words,
              struct bench_exit *ret_exit, struct error *error);

/* ---- report.c ---- */

void bench_print(const json_t *report, bool as_json);
