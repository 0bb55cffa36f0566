#include "agent/diff.h"

#include "agent/budget.h"
#include "agent/loop.h"
#include "agent/mounts.h"
#include "base/memory.h"
#include "base/text.h"
#include "wire/path.h"

#define WALKERS_MAX 4
#define SLICE 50 /* milliseconds of work for one request */
#define SPARE_LIFETIME (30 * SECOND)
#define REPLY_SIZE (128 * KIB)
#define DIFFERENCE_OVERHEAD 64 /* its encoding, without the path */

struct walker {
    struct walk *walk;
    uint64_t generation;
};

static uint64_t generation;
static size_t walker_count;
static struct walk *spare;

static void drop_spare(void *owner __attribute__((unused))) {
    walk_free(TAKE_POINTER(spare));
}

static struct timer spare_timer = {.on_due = drop_spare};

void diff_forget(void) {
    generation++;
    drop_spare(NULL);
}

static void on_detached(void *attachment, enum detach_reason reason __attribute__((unused))) {
    AUTO_FREE struct walker *walker = attachment;
    AUTO(walk_free) struct walk *walk = walker->walk;
    walker_count--;
    if (!walk || walker->generation != generation)
        return;

    drop_spare(NULL);
    spare = TAKE_POINTER(walk);
    timer_start(&spare_timer, SPARE_LIFETIME);
}

static void compose_differences(struct channel *channel) {
    static struct wire_difference found[WIRE_DIFFERENCES_MAX];
    struct walker *walker = channel->attachment;
    AUTO(text_list_clear) struct text_list paths = {0};
    struct deadline deadline = deadline_in(SLICE);
    struct error error;
    size_t size = 0;

    int outcome;
    do {
        struct wire_difference *next = &found[paths.count];
        outcome = walk_step(walker->walk, next, &error);
        if (outcome == WALK_FOUND) {
            size += strlen(next->path) + DIFFERENCE_OVERHEAD;
            text_list_add(&paths, next->path);
            next->path = paths.items[paths.count - 1];
        }
    } while (outcome >= 0 && outcome != WALK_ENDED && paths.count < channel->limit &&
             size < REPLY_SIZE && !deadline_passed(deadline));

    if (outcome < 0) {
        walk_free(TAKE_POINTER(walker->walk));
        channel_reply_failure(channel, &error);
        return;
    }

    struct message reply = {
        MESSAGE_DIFFERENCES,
        .differences = {{found, paths.count}, walk_position(walker->walk), outcome != WALK_ENDED},
    };
    channel_reply(channel, &reply);
}

/* A request from the start carries a walk on only if that is still reading its first folder. */
static bool carries_on(const struct channel *channel, const char *after) {
    const struct walker *walker = channel->attachment;
    return walker && channel->on_detach == on_detached && walker->walk &&
           (*after || !*walk_position(walker->walk));
}

static int attach_walker(struct channel *channel, const char *after, struct error *error) {
    if (walker_count == WALKERS_MAX)
        return error_set(error, ERROR_BUSY, "the sandbox is working on %d diffs already",
                         WALKERS_MAX);
    if (!*after)
        diff_forget();

    struct walker *walker = NEW(struct walker);
    *walker = (struct walker){.walk = TAKE_POINTER(spare), .generation = generation};
    channel_attach(channel, walker, on_detached);
    walker_count++;
    return 0;
}

int diff_serve(struct channel *channel, const struct message *request, struct error *error) {
    const char *after = request->diff.after;
    if (*after && !path_is_plain(after))
        return error_set(error, ERROR_INVALID, "a diff can only go on from a plain path");
    if (!carries_on(channel, after))
        TRY(attach_walker(channel, after, error));

    struct walker *walker = channel->attachment;
    AUTO(walk_free) struct walk *walk =
        TAKE_POINTER(walker->walk) ?: walk_new(mounts_layers(), budget()->walk);
    TRY(walk_seek(walk, after, error));
    walker->walk = TAKE_POINTER(walk);

    channel->limit = request->diff.limit;
    channel_queue_reply(channel, compose_differences);
    return 0;
}
