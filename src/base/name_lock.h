/* A lock for every name, which takes memory only while it is held. */
#pragma once

#include <sys/queue.h>

#include "base/thread.h"

struct name_locks {
    pthread_mutex_t mutex;
    pthread_cond_t released;
    LIST_HEAD(, name_lock) held;
};

#define NAME_LOCKS_EMPTY \
    ((struct name_locks){.mutex = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER})

/* NULL if another thread still holds it at the deadline. `name` must last until the release. */
struct name_lock *name_lock_take(struct name_locks *locks, const char *name,
                                 struct deadline deadline);
void name_lock_release(struct name_lock *lock);
DEFINE_AUTO_POINTER(struct name_lock, name_lock_release)

/* Holds it until the end of the enclosing block. */
#define NAME_LOCK_SCOPE(locks, name)                                           \
    AUTO(name_lock_release) struct name_lock *named_ __attribute__((unused)) = \
        name_lock_take(locks, name, DEADLINE_NEVER)
