/* The lines of a build's log on their way to the store. A step can print far faster than single
 * rows can be committed, so they gather here, and go in together. Any thread may call. */
#pragma once

#include "control/internal.h"
#include "model/build_job.h"

#define BUILD_LOG_BATCH 256

struct build_log {
    struct control *control;
    struct build_id id;

    pthread_mutex_t lock; /* guards the rest, and is held while they are stored */
    struct build_line lines[BUILD_LOG_BATCH];
    size_t count;
    bool has_failed; /* and the server's log has been told */
};

#define BUILD_LOG_OF(control_, id_) \
    ((struct build_log){control_, id_, .lock = PTHREAD_MUTEX_INITIALIZER})

/* The text is made printable. */
void build_log_add(struct build_log *log, const char *format, ...) PRINTF_LIKE(2);

/* Stores what has gathered, and wakes the log's readers. Lines that cannot be stored are lost. */
void build_log_flush(struct build_log *log);

/* What stands for a build in a subscription. */
struct sandbox_id build_topic(const struct build_id *id);
