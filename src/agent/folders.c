#include "agent/folders.h"

#include <search.h>
#include <sys/inotify.h>

#include "base/memory.h"
#include "base/text.h"

static size_t count;

static int compare_places(const void *first, const void *second) {
    const struct folder *a = first;
    const struct folder *b = second;
    if (a->parent != b->parent)
        return (uintptr_t)a->parent < (uintptr_t)b->parent ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int compare_watches(const void *first, const void *second) {
    return ((const struct folder *)first)->watch - ((const struct folder *)second)->watch;
}

void folders_init(struct folders *folders, int inotify) {
    *folders = (struct folders){.inotify = inotify};
    TAILQ_INIT(&folders->queue);
}

void folders_add(struct folders *folders, struct folder *parent, const char *name, bool is_new) {
    struct folder *folder = NEW(struct folder);
    *folder = (struct folder){.parent = parent,
                              .name = text_duplicate(name),
                              .watch = -1,
                              .is_new = is_new,
                              .is_queued = true};
    if (parent)
        LIST_INSERT_HEAD(&parent->children, folder, sibling_entry);
    else
        folders->root = folder;

    TAILQ_INSERT_TAIL(&folders->queue, folder, queue_entry);
    tsearch(folder, &folders->by_place, compare_places);
    count++;
}

static void dequeue(struct folders *folders, struct folder *folder) {
    if (TAKE(folder->is_queued, false))
        TAILQ_REMOVE(&folders->queue, folder, queue_entry);
}

struct folder *folders_take_next(struct folders *folders) {
    folders->current = TAILQ_FIRST(&folders->queue);
    if (folders->current)
        dequeue(folders, folders->current);
    return folders->current;
}

void folders_set_watch(struct folders *folders, struct folder *folder, int watch) {
    folder->watch = watch;
    tsearch(folder, &folders->by_watch, compare_watches);
}

static void remove_leaf(struct folders *folders, struct folder *folder) {
    if (folder->watch >= 0) {
        inotify_rm_watch(folders->inotify, folder->watch);
        tdelete(folder, &folders->by_watch, compare_watches);
    }
    tdelete(folder, &folders->by_place, compare_places);
    dequeue(folders, folder);

    if (folder->parent)
        LIST_REMOVE(folder, sibling_entry);
    else
        folders->root = NULL;
    if (folders->current == folder)
        folders->current = NULL;

    free(folder->name);
    free(folder);
    count--;
}

/* The length of a path bounds the depth. */
void folders_remove(struct folders *folders, struct folder *folder) {
    if (!folder)
        return;
    for (struct folder *child = LIST_FIRST(&folder->children), *next; child; child = next) {
        next = LIST_NEXT(child, sibling_entry);
        folders_remove(folders, child);
    }
    remove_leaf(folders, folder);
}

struct folder *folders_find(const struct folders *folders, struct folder *parent,
                            const char *name) {
    struct folder key = {.parent = parent, .name = (char *)name};
    struct folder **found = tfind(&key, &folders->by_place, compare_places);
    return found ? *found : NULL;
}

struct folder *folders_find_watch(const struct folders *folders, int watch) {
    struct folder key = {.watch = watch};
    struct folder **found = tfind(&key, &folders->by_watch, compare_watches);
    return found ? *found : NULL;
}

char *folder_path(const struct folder *folder, const char *name) {
    char *path = text_duplicate(name);
    for (; folder->parent; folder = folder->parent) {
        AUTO_FREE char *rest = path;
        path = text_format("%s%s%s", folder->name, *rest ? "/" : "", rest);
    }
    return path;
}

bool folder_is_within(const struct folder *folder, const struct folder *outer) {
    while (folder && folder != outer)
        folder = folder->parent;
    return folder != NULL;
}

size_t folders_count(void) {
    return count;
}
