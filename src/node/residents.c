#include "node/residents.h"

#include <inttypes.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "base/text.h"

/* The keeper checks its VMM and answers once a beat. A late answer is only grounds for a closer
 * look, so little is allowed for it. */
#define BEAT (2 * SECOND)
#define LATENESS SECOND

struct resident {
    LIST_ENTRY(resident) links;
    struct residents *residents;
    struct sandbox_id id;
    uint32_t memory_mib;

    bool watched;
    pthread_t watcher;
    struct call call; /* its socket changes only under the lock */
    _Atomic bool leaving;
};

struct residents {
    struct node *node;
    void (*alarm)(void *context, const struct sandbox_id *id);
    void *context;
    uint64_t limit_mib;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t left;
    LIST_HEAD(, resident) list;
    uint64_t promised_mib;
};

struct residents *residents_new(struct node *node) {
    struct residents *residents = NEW(struct residents);
    uint64_t host_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / MIB;
    *residents = (struct residents){
        .node = node,
        .limit_mib = host_mib * node->settings.memory_overcommit,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .left = PTHREAD_COND_INITIALIZER,
    };
    return residents;
}

void residents_free(struct residents *residents) {
    if (residents)
        node_stop_watching(residents->node);
    free(residents);
}

void node_set_alarm(struct node *node, void (*alarm)(void *context, const struct sandbox_id *id),
                    void *context) {
    node->residents->alarm = alarm;
    node->residents->context = context;
}

static struct resident *find(struct residents *residents, const struct sandbox_id *id) {
    struct resident *resident = NULL;
    LIST_FOREACH(resident, &residents->list, links) {
        if (!id || text_equal(resident->id.text, id->text))
            break;
    }
    return resident;
}

static int count_in(struct residents *residents, const struct sandbox_id *id, uint32_t memory_mib,
                    bool exists, struct error *error) {
    LOCK_SCOPE(&residents->lock);
    if (find(residents, id))
        return 0;
    if (!exists && residents->promised_mib + memory_mib > residents->limit_mib)
        return error_set_detail(error, ERROR_CAPACITY, "reason", "node_memory_capacity",
                                "there is no room for %u MiB more: sandboxes hold %" PRIu64
                                " of the %" PRIu64 " MiB that this host gives out; suspend or "
                                "delete some, or raise --memory-overcommit",
                                memory_mib, residents->promised_mib, residents->limit_mib);

    struct resident *resident = NEW(struct resident);
    resident->residents = residents;
    resident->id = *id;
    resident->memory_mib = memory_mib;
    resident->call = CALL_ON(-1);
    LIST_INSERT_HEAD(&residents->list, resident, links);
    residents->promised_mib += memory_mib;
    return 0;
}

int resident_admit(struct residents *residents, const struct sandbox_id *id, uint32_t memory_mib,
                   struct error *error) {
    return count_in(residents, id, memory_mib, false, error);
}

int resident_adopt(struct residents *residents, const struct sandbox_id *id, const struct vm *vm,
                   struct error *error) {
    return count_in(residents, id, (uint32_t)(vm->memory_bytes / MIB), true, error);
}

/* Waits for the next round, however quickly a keeper answers, and mends a broken connection. False
 * if the watch is over. */
static bool await_round(struct resident *resident, struct deadline start, bool reconnect) {
    struct residents *residents = resident->residents;
    LOCK_SCOPE(&residents->lock);
    while (!resident->leaving && !deadline_passed(start))
        condition_wait(&residents->left, &residents->lock, start);

    if (!resident->leaving && reconnect) {
        call_close(&resident->call);
        node_connect(residents->node, &resident->id, &resident->call, NULL);
    }
    return !resident->leaving;
}

static void *watch(void *argument) {
    struct resident *resident = argument;
    struct call *call = &resident->call;
    const struct message request = {MESSAGE_WATCH, .watch = {BEAT * deadline_scale()}};

    struct deadline next = deadline_in(0);
    for (bool broken = false; await_round(resident, next, broken);) {
        struct deadline due = deadline_in_scaled(BEAT + LATENESS);
        next = deadline_in_scaled(BEAT);
        int result =
            call->outstanding ? call_receive(call, due, NULL) : call_ask(call, &request, due, NULL);
        broken = result < 0 && result != -ERROR_TIMED_OUT;

        /* It is raised again until the VM is ended, in case the server could not take note of it.
         */
        if ((result < 0 || call->reply.health.health != HEALTH_WELL) && !resident->leaving)
            resident->residents->alarm(resident->residents->context, &resident->id);
    }
    return NULL;
}

int resident_watch(struct residents *residents, const struct sandbox_id *id, struct error *error) {
    LOCK_SCOPE(&residents->lock);
    struct resident *resident = find(residents, id);
    if (!resident || resident->watched)
        return 0;

    TRY(node_connect(residents->node, id, &resident->call, error));
    TRY(thread_start(watch, resident, &resident->watcher, error));
    resident->watched = true;
    return 0;
}

/* Takes any one if `id` is NULL. False if there was none. */
static bool leave(struct residents *residents, const struct sandbox_id *id) {
    AUTO_FREE struct resident *resident = NULL;
    {
        LOCK_SCOPE(&residents->lock);
        resident = find(residents, id);
        if (!resident)
            return false;
        LIST_REMOVE(resident, links);
        residents->promised_mib -= resident->memory_mib;
        resident->leaving = true;
        pthread_cond_broadcast(&residents->left);
        if (resident->call.socket >= 0)
            shutdown(resident->call.socket, SHUT_RDWR);
    }

    if (resident->watched)
        pthread_join(resident->watcher, NULL);
    call_close(&resident->call);
    return true;
}

void resident_leave(struct residents *residents, const struct sandbox_id *id) {
    leave(residents, id);
}

void node_stop_watching(struct node *node) {
    while (leave(node->residents, NULL)) {
    }
}
