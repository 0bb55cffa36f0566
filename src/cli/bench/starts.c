/* The time from asking for a sandbox to the exit of its first command, under three kinds of load.
 */
#include <poll.h>
#include <sys/resource.h>
#include <time.h>

#include "base/memory.h"
#include "base/thread.h"
#include "cli/bench/bench.h"

/* A start that finds them all busy is late, which counts in its time. */
#define PACED_CLIENTS_MAX 256

enum start_measure {
    TO_CREATE,
    TO_COMMAND
};

/* Start number N is due N intervals after the first, whatever became of the others. */
struct load {
    struct bench *bench;
    struct series *series;
    unsigned count;
    double interval;
    bool keeps; /* no sandbox is deleted until all have started */

    pthread_mutex_t gate; /* held until every client has its thread, and `began` is set */
    double began;
    _Atomic unsigned next;
};

struct load_client {
    struct load *load;
    struct remote remote;
    pthread_t thread;
    struct remote_sandbox sandbox;
};

static void time_start(struct bench *bench, struct remote *remote, struct remote_sandbox *sandbox,
                       double due, struct series *series) {
    struct error failure;
    int result = bench_create(bench, remote, sandbox, &failure);
    if (!bench_record(bench, &series[TO_CREATE], result, bench_now() - due, &failure))
        return;

    struct bench_exit ended;
    result = bench_run(remote, &sandbox->id, bench->command, &ended, &failure);
    bench_record(bench, &series[TO_COMMAND], result, ended.at - due, &failure);
}

int bench_serial(struct bench *bench, struct series *series, struct error *error) {
    (void)error;
    for (unsigned i = 0; i < bench->settings->count && bench_goes_on(bench); i++) {
        struct remote_sandbox sandbox = {0};
        time_start(bench, &bench->remote, &sandbox, bench_now(), series);
        bench_delete(bench, &bench->remote, &sandbox);
    }
    return 0;
}

/* Or until a signal. Whole milliseconds would be too coarse, and so would the kernel's slack of a
 * thousandth on one long wait. */
static void sleep_until(const struct bench *bench, double due) {
    struct pollfd cancel = {bench->remote.cancel_fd, POLLIN, 0};
    for (double left; (left = due - bench_now()) > 0 && bench_goes_on(bench);) {
        long nanoseconds = (long)(MIN(left, 100) * 1e6);
        ppoll(&cancel, 1, &(struct timespec){0, nanoseconds}, NULL);
    }
}

static void *take_turns(void *argument) {
    struct load_client *client = argument;
    struct load *load = client->load;
    struct bench *bench = load->bench;
    pthread_mutex_lock(&load->gate);
    pthread_mutex_unlock(&load->gate);

    for (unsigned turn; (turn = load->next++) < load->count;) {
        double due = load->began + turn * load->interval;
        sleep_until(bench, due);
        if (!bench_goes_on(bench))
            break;

        time_start(bench, &client->remote, &client->sandbox, due, load->series);
        if (load->keeps)
            break;
        bench_delete(bench, &client->remote, &client->sandbox);
        client->sandbox = (struct remote_sandbox){0};
    }
    return NULL;
}

static int start_client(struct load *load, struct load_client *client, struct error *error) {
    *client = (struct load_client){.load = load, .remote = load->bench->remote};
    AUTO(client_free) struct client *connections = NULL;
    TRY(client_new(&connections, error));
    client->remote.client = connections;
    TRY(thread_start(take_turns, client, &client->thread, error));
    connections = NULL;
    return 0;
}

/* A client takes four descriptors. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int apply(struct load *load, unsigned client_count, struct error *error) {
    AUTO_FREE struct load_client *clients = NEW_ARRAY(struct load_client, client_count);
    unsigned started = 0;
    allow_many_files();

    pthread_mutex_init(&load->gate, NULL);
    pthread_mutex_lock(&load->gate);
    while (started < client_count && start_client(load, &clients[started], error) >= 0)
        started++;
    if (started < client_count)
        load->count = 0;
    load->began = bench_now();
    pthread_mutex_unlock(&load->gate);

    for (unsigned i = 0; i < started; i++)
        pthread_join(clients[i].thread, NULL);
    for (unsigned i = 0; i < started; i++) {
        bench_delete(load->bench, &clients[i].remote, &clients[i].sandbox);
        client_free(clients[i].remote.client);
    }
    return started < client_count ? -(int)error->code : 0;
}

int bench_paced(struct bench *bench, struct series *series, struct error *error) {
    const struct settings *settings = bench->settings;
    struct load load = {bench, series, settings->count,
                        .interval = (double)SECOND / settings->rate};
    return apply(&load, MIN(load.count, PACED_CLIENTS_MAX), error);
}

int bench_burst(struct bench *bench, struct series *series, struct error *error) {
    struct load load = {bench, series, bench->settings->burst, .keeps = true};
    return apply(&load, load.count, error);
}
