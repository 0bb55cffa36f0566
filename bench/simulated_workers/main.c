/* Many workers in one process, for bench/fleet.py. Each is the control plane of `berth serve --role
 * worker`, with its own threads, lease and connections to PostgreSQL, on a simulated node. None
 * listens for replicas, which have no need to reach a worker for a create or a delete. */
#include <err.h>
#include <signal.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/cluster/cluster.h"
#include "secret/key.h"
#include "simulated_node.h"
#include "store/store.h"
#include "vmm/lease.h"

/* The defaults of `berth serve`. */
#define LEASE_DURATION (30 * SECOND)
static const struct control_settings defaults = {
    .max_sandboxes = 100000,
    .max_snapshots = 100000,
    .displace_after = 60,
    .credential_refresh = 60,
    .builds = {.at_once = 2, .upload_retention = DAY / SECOND},
};

struct plan {
    const char *url;
    const char *folder;
    struct key key;
    unsigned create_time;
    unsigned delete_time;
};

struct worker {
    char name[NODE_NAME_MAX + 1];
    struct store *store;
    struct node *node;
    struct lease *lease;
    struct control *control;
};

static unsigned number(const char *text) {
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    if (end == text || *end || value > 1000000)
        errx(EXIT_FAILURE, "\"%s\" is not a number of at most 1000000", text);
    return (unsigned)value;
}

/* Its id follows from its number, so that it is the same node at the next start. */
static int start(struct worker *worker, unsigned index, const struct plan *plan,
                 struct error *error) {
    struct cluster_settings cluster = {
        .id = node_id_generate(), .name = worker->name, .lease_duration = LEASE_DURATION};
    snprintf(cluster.id.text + strlen(cluster.id.text) - UUID_TEXT_LENGTH, UUID_TEXT_LENGTH + 1,
             "00000000-0000-7000-8000-%012u", index);
    snprintf(worker->name, sizeof worker->name, "simulated-%u", index);

    AUTO_FREE char *folder = text_format("%s/%s", plan->folder, worker->name);
    TRY(lease_open(folder, &worker->lease, error));
    TRY(store_open_shared(plan->url, &worker->store, error));
    worker->node = simulated_node_new(plan->create_time, plan->delete_time);
    cluster.lease = worker->lease;

    struct control_settings settings = defaults;
    settings.key = &plan->key;
    settings.cluster = &cluster;
    TRY(control_new(worker->store, worker->node, &settings, &worker->control, error));
    TRY(control_join(worker->control, "127.0.0.1:0", error));
    return control_start(worker->control, error);
}

static void stop(struct worker *worker) {
    control_free(worker->control);
    node_free(worker->node);
    lease_free(worker->lease);
    store_free(worker->store);
}

int main(int argc, char **argv) {
    struct plan plan = {.url = getenv("DATABASE_URL")};
    if (argc != 7 || !plan.url)
        errx(EXIT_FAILURE, "this program is started by bench/fleet.py");

    struct error error;
    if (key_read(argv[1], &plan.key, &error) < 0)
        errx(EXIT_FAILURE, "%s", error.message);
    plan.folder = argv[2];
    unsigned first = number(argv[3]);
    unsigned count = number(argv[4]);
    plan.create_time = number(argv[5]);
    plan.delete_time = number(argv[6]);

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);

    AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, count);
    for (unsigned i = 0; i < count; i++)
        if (start(&workers[i], first + i, &plan, &error) < 0)
            errx(EXIT_FAILURE, "%s: %s", workers[i].name, error.message);

    sigwait(&endings, &(int){0});
    for (unsigned i = 0; i < count; i++)
        stop(&workers[i]);
    return EXIT_SUCCESS;
}
