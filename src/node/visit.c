#include "base/memory.h"
#include "node/guest.h"
#include "node/residents.h"

#define VISITS_MAX 2
#define TURN_PATIENCE (30 * SECOND)

struct visit {
    struct node *node;
    struct sandbox_id id; /* made up, for the count of memory */
    struct home home;
};

static int await_turn(struct node *node, struct error *error) {
    struct deadline deadline = deadline_in_scaled(TURN_PATIENCE);
    LOCK_SCOPE(&node->lock);
    while (node->visits >= VISITS_MAX)
        if (!condition_wait(&node->visit_ended, &node->lock, deadline))
            return error_set(error, ERROR_BUSY, "%d snapshots are being looked into; try again",
                             VISITS_MAX);
    node->visits++;
    return 0;
}

int node_visit(struct node *node, const struct snapshot_id *id, struct visit **ret_visit,
               struct error *error) {
    TRY(await_turn(node, error));
    AUTO(visit_free) struct visit *visit = NEW(struct visit);
    visit->node = node;
    visit->id = sandbox_id_generate();
    visit->home = home_at(node, DRAFTS_FOLDER, visit->id.text);

    AUTO(source_close) struct source source = {0};
    AUTO(vm_free) struct vm *vm = NULL;
    TRY(source_open(node, id, &source, error));
    TRY(resident_admit(node->residents, &visit->id, source.machine.resources, error));
    TRY(source_load(node, &source, &visit->home, &vm, error));
    TRY(vm_resume(vm, error));
    TRY(guest_link(visit->home.vm, error));

    *ret_visit = TAKE_POINTER(visit);
    return 0;
}

int visit_connect(struct visit *visit, struct call *call, struct error *error) {
    return vm_connect(visit->home.vm, call, error);
}

void visit_free(struct visit *visit) {
    if (!visit)
        return;

    /* What cannot be removed now goes with the other drafts, when a server next starts. */
    struct node *node = visit->node;
    home_remove(node, &visit->home, NULL);
    resident_leave(node->residents, &visit->id);
    home_clear(&visit->home);
    free(visit);

    LOCK_SCOPE(&node->lock);
    node->visits--;
    pthread_cond_signal(&node->visit_ended);
}
