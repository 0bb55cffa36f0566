#include "base/io.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "store/cluster/nodes.h"
#include "store/cluster/placements.h"
#include "store/cluster/volumes.h"
#include "store/scope.h"
#include "store/sessions.h"

#define LOCATE_PATIENCE (30 * SECOND)
#define INTERVAL_FIRST 10
#define INTERVAL_MAX 250

/* Each returns whether it has found the worker. */
typedef int finder(struct control *control, const void *subject, struct worker_address *ret_worker,
                   struct error *error);

/* A draining worker still serves a sandbox that runs, but is about to hand back one at rest. */
static int is_staying(struct control *control, const struct sandbox_id *id, struct error *error) {
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    int result = store_get_sandbox(control->store, id, &sandbox, error);
    if (result < 0)
        return result == -ERROR_NOT_FOUND ? 1 : result;
    return sandbox.state == SANDBOX_RUNNING;
}

static int find_owner(struct control *control, const void *id, struct worker_address *ret_worker,
                      struct error *error) {
    struct fleet *fleet = control->cluster->fleet;
    struct placement placement;
    if (!id || !TRY(store_get_placement(control->store, id, &placement, error)))
        return fleet_find(fleet, NULL, ret_worker) != WORKER_ABSENT;

    if (!*placement.node.text && TRY(placer_place(control, id, error)))
        TRY(store_get_placement(control->store, id, &placement, error));
    enum worker_condition condition = fleet_find(fleet, &placement.node, ret_worker);
    return condition == WORKER_LEAVING ? is_staying(control, id, error)
                                       : condition == WORKER_PRESENT;
}

static int find_steward(struct control *control, const void *unused,
                        struct worker_address *ret_worker, struct error *error) {
    struct node_id id;
    (void)unused;
    TRY(store_get_steward(control->store, &id, error));
    return fleet_find(control->cluster->fleet, &id, ret_worker) == WORKER_PRESENT;
}

/* The steward serves those that nobody is changing, so that one node's cache is enough. */
static int find_volume(struct control *control, const void *id, struct worker_address *ret_worker,
                       struct error *error) {
    struct volume_place place;
    TRY(store_get_volume_place(control->store, id, &place, error));
    if (*place.writer.text)
        return find_owner(control, &place.writer, ret_worker, error);
    if (*place.changed_on.text)
        return fleet_find(control->cluster->fleet, &place.changed_on, ret_worker) == WORKER_PRESENT;
    return find_steward(control, NULL, ret_worker, error);
}

static int locate(struct control *control, finder *find, const void *subject, int client_socket,
                  struct worker_address *ret_worker, struct error *error) {
    AUTO(scope_end) struct scope scope = scope_enter(NULL);
    struct deadline deadline = deadline_in(LOCATE_PATIENCE);
    for (int64_t interval = INTERVAL_FIRST; !TRY(find(control, subject, ret_worker, error));
         interval = MIN(2 * interval, INTERVAL_MAX)) {
        if (deadline_passed(deadline) || control->phase != CONTROL_READY ||
            fleet_size(control->cluster->fleet) == 0)
            return error_set_detail(error, ERROR_UNAVAILABLE, "reason", "node_unavailable",
                                    "no worker can serve this just now; try again");
        if (io_wait(client_socket, POLLRDHUP, deadline_in(interval), NULL) > 0)
            return error_set(error, ERROR_DISCONNECTED, "the client has gone");
    }
    return 0;
}

/* Within a scope, another organisation's must not even be waited for. */
int control_locate_sandbox(struct control *control, const struct sandbox_id *id, int client_socket,
                           struct worker_address *ret_worker, struct error *error) {
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    int result =
        id && scope_organisation() ? store_get_sandbox(control->store, id, &sandbox, error) : 0;
    if (result < 0 && result != -ERROR_NOT_FOUND)
        return result;
    return locate(control, find_owner, result < 0 ? NULL : id, client_socket, ret_worker, error);
}

int control_locate_session(struct control *control, const struct session_id *id, int client_socket,
                           struct worker_address *ret_worker, struct error *error) {
    struct session session;
    int result = store_get_session(control->store, id, &session, error);
    if (result < 0 && result != -ERROR_NOT_FOUND)
        return result;
    return control_locate_sandbox(control, result < 0 ? NULL : &session.sandbox, client_socket,
                                  ret_worker, error);
}

int control_locate_volume(struct control *control, const struct volume_id *id, int client_socket,
                          struct worker_address *ret_worker, struct error *error) {
    return locate(control, find_volume, id, client_socket, ret_worker, error);
}

int control_locate_steward(struct control *control, int client_socket,
                           struct worker_address *ret_worker, struct error *error) {
    return locate(control, find_steward, NULL, client_socket, ret_worker, error);
}

int cluster_require_own(struct control *control, const struct sandbox_id *id, struct error *error) {
    struct placement placement;
    if (!is_worker(control) || !TRY(store_get_placement(control->store, id, &placement, error)) ||
        text_equal(placement.node.text, control->node_id.text))
        return 0;

    /* To another organisation it does not exist, wherever it is. */
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(store_get_sandbox(control->store, id, &sandbox, error));
    return error_set_detail(error, ERROR_UNAVAILABLE, "reason", "sandbox_moved",
                            "sandbox %s is moving to another node; try again", id->text);
}
