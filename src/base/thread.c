#include "base/thread.h"

#define STACK_SIZE (512 * KIB)

int thread_start(void *(*function)(void *), void *argument, pthread_t *ret_thread,
                 struct error *error) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (!ret_thread)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

    pthread_t detached;
    int failure = pthread_create(ret_thread ?: &detached, &attributes, function, argument);
    pthread_attr_destroy(&attributes);

    errno = failure;
    return failure != 0 ? error_system(error, "cannot start a thread") : 0;
}

bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, struct deadline deadline) {
    if (deadline.at == DEADLINE_NEVER.at)
        return pthread_cond_wait(condition, mutex) == 0;

    struct timespec until = {deadline.at / SECOND, deadline.at % SECOND * 1000000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}
