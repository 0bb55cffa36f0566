#include "agent/change_set.h"

#include <search.h>

#include "base/memory.h"
#include "base/text.h"

/* Both are of the encoding. A frame must also have room for the roots. */
#define SET_SIZE_MAX (560 * KIB)
#define CHANGE_OVERHEAD 29

struct change {
    size_t root;
    char *name;
    struct moment latest[FILE_EVENT_KINDS];
    enum file_event_kind last_kind;
    TAILQ_ENTRY(change) entry;
};

static int compare_names(const void *first, const void *second) {
    const struct change *a = first;
    const struct change *b = second;
    return (int)a->root - (int)b->root ?: strcmp(a->name, b->name);
}

void change_set_init(struct change_set *set) {
    *set = (struct change_set){0};
    TAILQ_INIT(&set->in_order);
}

static void drop_oldest(struct change_set *set) {
    AUTO_FREE struct change *change = TAILQ_FIRST(&set->in_order);
    if (change->latest[change->last_kind].number > set->lost.number)
        set->lost = change->latest[change->last_kind];

    TAILQ_REMOVE(&set->in_order, change, entry);
    tdelete(change, &set->by_name, compare_names);
    set->count--;
    set->size -= CHANGE_OVERHEAD + strlen(change->name);
    free(change->name);
}

void change_set_clear(struct change_set *set) {
    while (set->count > 0)
        drop_oldest(set);
    change_set_init(set);
}

/* Leaves it out of the order. */
static struct change *take_or_make(struct change_set *set, size_t root, const char *name) {
    struct change key = {.root = root, .name = (char *)name};
    struct change **found = tfind(&key, &set->by_name, compare_names);
    if (found) {
        TAILQ_REMOVE(&set->in_order, *found, entry);
        return *found;
    }

    struct change *change = NEW(struct change);
    *change = (struct change){.root = root, .name = text_duplicate(name)};
    tsearch(change, &set->by_name, compare_names);
    set->count++;
    set->size += CHANGE_OVERHEAD + strlen(name);
    return change;
}

void change_set_add(struct change_set *set, size_t root, const char *name,
                    enum file_event_kind kind, uint64_t at) {
    struct change *change = take_or_make(set, root, name);
    change->latest[kind] = (struct moment){++set->last, at};
    change->last_kind = kind;
    TAILQ_INSERT_TAIL(&set->in_order, change, entry);

    while (set->count > WIRE_CHANGES_MAX || set->size > SET_SIZE_MAX)
        drop_oldest(set);
}

void change_set_add_loss(struct change_set *set, uint64_t at) {
    set->lost = (struct moment){++set->last, at};
}

static bool is_wanted(struct moment moment, struct moment from) {
    return moment.number > from.number && moment.at >= from.at;
}

struct wire_change *change_set_list(const struct change_set *set, struct moment from,
                                    struct wire_changes *reply) {
    struct wire_change *list = NEW_ARRAY(struct wire_change, set->count + 1);
    size_t count = 0;
    for (struct change *each = TAILQ_FIRST(&set->in_order); each; each = TAILQ_NEXT(each, entry)) {
        uint64_t kinds = 0;
        for (unsigned kind = 0; kind < FILE_EVENT_KINDS; kind++)
            kinds |= (uint64_t)is_wanted(each->latest[kind], from) << kind;
        if (kinds)
            list[count++] = (struct wire_change){each->root, each->name,
                                                 each->latest[each->last_kind].at, kinds};
    }

    reply->last = set->last;
    reply->overflowed = is_wanted(set->lost, from);
    reply->changes.items = list;
    reply->changes.count = count;
    return list;
}
