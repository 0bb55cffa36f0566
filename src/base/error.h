/* Errors: a code for programs and a sentence for people.
 *
 * A function that can fail takes `struct error *error` last, and returns a negative enum error_code
 * after filling it in. Callers add what they were doing with error_wrap(). The same error becomes
 * the API's body, an operation's terminal_error or the CLI's message. Libraries never log it.
 * `error` may be NULL where the caller does not care why. */
#pragma once

#include <errno.h>

#include "base/macros.h"

/* The values are stored and sent between processes: only append. */
enum error_code {
    ERROR_NONE,
    ERROR_INTERNAL,
    ERROR_INVALID,     /* the request breaks a rule or a limit */
    ERROR_WRONG_SHAPE, /* well-formed, but a field is missing or has the wrong type */
    ERROR_TOO_LARGE,
    ERROR_UNAUTHORIZED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,   /* not possible in the current state */
    ERROR_KEY_REUSED, /* an idempotency key came with another request */
    ERROR_PRECONDITION,
    ERROR_QUOTA,
    ERROR_BUSY,     /* too many at once; try again */
    ERROR_CAPACITY, /* the host has no room */
    ERROR_UNAVAILABLE,
    ERROR_TIMED_OUT,
    ERROR_DISCONNECTED, /* the peer has gone */
    ERROR_INTERRUPTED,  /* the peer is there, but the call was cut; it may have had its effect */
    ERROR_PROTOCOL,     /* the peer sent something that it must not */
    ERROR_UNSUPPORTED,
    ERROR_CODE_COUNT,
};

#define ERROR_MESSAGE_SIZE 768
#define ERROR_DETAILS_MAX 4

struct error {
    enum error_code code;
    int system_errno;                 /* 0 unless a system call failed */
    char message[ERROR_MESSAGE_SIZE]; /* always valid UTF-8 without control characters */
    size_t detail_count;
    struct error_detail {
        char key[16];
        char value[176];
    } details[ERROR_DETAILS_MAX];
};

void error_fill(struct error *error, enum error_code code, int system_errno, const char *format,
                ...) PRINTF_LIKE(4);
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Adds a machine-readable detail, such as ("field", "resources.vcpu"). */
void error_add_detail(struct error *error, const char *key, const char *value);

/* NULL if the error has no such detail. */
const char *error_find_detail(const struct error *error, const char *key);

/* Whether the host ran short of descriptors, threads or memory, which may soon pass. */
bool error_is_shortage(const struct error *error);

/* The same, or of disk space: either way the failure says nothing of what was being worked on. */
bool error_is_hosts(const struct error *error);

/* Copies `cause` to `error`, and returns its result. */
static inline int error_copy(struct error *error, const struct error *cause) {
    if (error)
        *error = *cause;
    return -(int)cause->code;
}

/* These are macros so that the compiler and the analyser see that the result is negative. */

/* Replaces the error and yields -code. */
#define error_set(error, code, ...) (error_fill(error, code, 0, __VA_ARGS__), -(int)(code))

/* The same with one detail. */
#define error_set_detail(error, code, key, value, ...) \
    (error_fill(error, code, 0, __VA_ARGS__), error_add_detail(error, key, value), -(int)(code))

/* For a failed system call: appends the text of errno, and keeps it in system_errno. */
#define error_system(error, ...) \
    (error_fill(error, ERROR_INTERNAL, errno, __VA_ARGS__), -(int)ERROR_INTERNAL)

/* If `call` fails, puts "what we were doing: " before its message. Yields the call's result. */
#define error_wrap(call, error, ...)          \
    ({                                        \
        int wrapped_ = (call);                \
        if (wrapped_ < 0)                     \
            error_prefix(error, __VA_ARGS__); \
        wrapped_;                             \
    })
