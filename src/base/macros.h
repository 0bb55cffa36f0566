/* The conventions that the whole tree shares: scope-bound cleanup and marked handovers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* `AUTO(thing_free) struct thing *t` calls thing_free(t) when `t` goes out of scope. */
#define AUTO(destructor) __attribute__((cleanup(destructor##_at_scope_end)))
#define AUTO_FREE __attribute__((cleanup(free_at_scope_end)))
#define AUTO_CLOSE __attribute__((cleanup(close_at_scope_end)))

/* Makes `destructor(type *)` usable with AUTO on a variable that points to the object. */
#define DEFINE_AUTO_POINTER(type, destructor)                                               \
    static inline __attribute__((unused)) void destructor##_at_scope_end(type **variable) { \
        if (*variable)                                                                      \
            destructor(*variable);                                                          \
    }

/* Makes `destructor(type *)` usable with AUTO on a variable that is the object. */
#define DEFINE_AUTO_VALUE(type, destructor)                                                \
    static inline __attribute__((unused)) void destructor##_at_scope_end(type *variable) { \
        destructor(variable);                                                              \
    }

/* Each yields a variable's value and leaves it empty, so that its cleanup does nothing. */
#define TAKE(variable, empty)                     \
    ({                                            \
        __typeof__(variable) taken_ = (variable); \
        (variable) = (empty);                     \
        taken_;                                   \
    })
#define TAKE_POINTER(variable) TAKE(variable, NULL)
#define TAKE_FD(variable) TAKE(variable, -1)
#define TAKE_STRUCT(variable) TAKE(variable, (__typeof__(variable)){0})

/* Returns a negative result from the calling function; yields any other. */
#define TRY(call)                          \
    ({                                     \
        __typeof__(call) result_ = (call); \
        if (result_ < 0)                   \
            return (int)result_;           \
        result_;                           \
    })

static inline void free_at_scope_end(void *variable) {
    free(*(void **)variable);
}

/* Closes *fd if it is open, and marks it closed. */
static inline void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline void close_at_scope_end(int *fd) {
    close_fd(fd);
}
