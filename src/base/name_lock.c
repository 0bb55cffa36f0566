#include "base/name_lock.h"

#include "base/memory.h"
#include "base/text.h"

struct name_lock {
    LIST_ENTRY(name_lock) links;
    struct name_locks *locks;
    const char *name;
};

static bool is_held(const struct name_locks *locks, const char *name) {
    const struct name_lock *lock = LIST_FIRST(&locks->held);
    while (lock && !text_equal(lock->name, name))
        lock = LIST_NEXT(lock, links);
    return lock;
}

struct name_lock *name_lock_take(struct name_locks *locks, const char *name,
                                 struct deadline deadline) {
    LOCK_SCOPE(&locks->mutex);
    while (is_held(locks, name))
        if (!condition_wait(&locks->released, &locks->mutex, deadline))
            return NULL;

    struct name_lock *lock = NEW(struct name_lock);
    *lock = (struct name_lock){.locks = locks, .name = name};
    LIST_INSERT_HEAD(&locks->held, lock, links);
    return lock;
}

void name_lock_release(struct name_lock *lock) {
    LOCK_SCOPE(&lock->locks->mutex);
    LIST_REMOVE(lock, links);
    pthread_cond_broadcast(&lock->locks->released);
    free(lock);
}
