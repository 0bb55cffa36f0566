/* The folders of one watched tree, which can be found by their place or by their inotify watch. */
#pragma once

#include <sys/queue.h>

#include "base/macros.h"

struct folder {
    struct folder *parent; /* NULL for the root */
    char *name;
    int watch;   /* negative until it has one */
    bool is_new; /* it appeared after the watching began, so what it holds is news */

    /* Private. */
    bool is_queued;
    LIST_HEAD(, folder) children;
    LIST_ENTRY(folder) sibling_entry;
    TAILQ_ENTRY(folder) queue_entry;
};

struct folders {
    int inotify; /* borrowed */
    struct folder *root;
    struct folder *current; /* from folders_take_next(); NULL again if it is removed */

    /* Private. */
    void *by_place;
    void *by_watch;
    TAILQ_HEAD(, folder) queue;
};

/* It must not move afterwards. */
void folders_init(struct folders *folders, int inotify);

/* Adds one that is not there yet, and queues it. The root has no parent, and the name "". */
void folders_add(struct folders *folders, struct folder *parent, const char *name, bool is_new);

/* Makes the first in the queue the current one, and returns it; NULL if there is none. */
struct folder *folders_take_next(struct folders *folders);

void folders_set_watch(struct folders *folders, struct folder *folder, int watch);

/* Removes it and all below it, with their watches. `folder` may be NULL. */
void folders_remove(struct folders *folders, struct folder *folder);

struct folder *folders_find(const struct folders *folders, struct folder *parent, const char *name);
struct folder *folders_find_watch(const struct folders *folders, int watch);

/* The path of `name`, which may be "", in this folder: from the root, and allocated. */
char *folder_path(const struct folder *folder, const char *name);

bool folder_is_within(const struct folder *folder, const struct folder *outer);

/* In all trees together. */
size_t folders_count(void);
