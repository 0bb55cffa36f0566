/* What the tests of this folder share. */
#pragma once

#include "base/thread.h"
#include "database/both.h"
#include "store/database.h"
#include "store/notices.h"

#define PATIENCE (20 * SECOND)

#define WAIT_UNTIL(condition)                                                            \
    for (struct deadline deadline_ = deadline_in(PATIENCE); !(condition); usleep(20000)) \
    assert_false(deadline_passed(deadline_))

static inline struct store *open_with_notes(void **state) {
    struct store *store = open_test_store(state);
    assert_int_equal(
        database_run_script(store,
                            "CREATE TABLE IF NOT EXISTS notes (position INTEGER PRIMARY KEY,"
                            " name TEXT UNIQUE, number INTEGER)",
                            NULL),
        0);
    return store;
}

static inline int add_note(struct store *store, const char *name, int64_t number) {
    return database_run(store, "INSERT INTO notes (name, number) VALUES ($1, $2)",
                        VALUES(text_value(name), integer_value(number)), NULL);
}

static inline int count_notes(struct store *store) {
    return database_count(store, "SELECT count(*) FROM notes", NO_VALUES, NULL);
}

/* What a listener has heard, as "channel=payload;" for a notice and "!" for a connection. */
struct ear {
    pthread_mutex_t lock;
    char heard[1024];
};

static inline void hear(void *context, const char *channel, const char *payload) {
    struct ear *ear = context;
    LOCK_SCOPE(&ear->lock);
    AUTO_FREE char *all = channel ? text_format("%s%s=%s;", ear->heard, channel, payload)
                                  : text_format("%s!", ear->heard);
    text_copy(ear->heard, sizeof ear->heard, all);
}

static inline bool has_heard(struct ear *ear, const char *all) {
    LOCK_SCOPE(&ear->lock);
    return text_equal(ear->heard, all);
}
