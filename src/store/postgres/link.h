/* One connection to PostgreSQL, which one thread uses at a time.
 *
 * Statements are queued, and link_settle() sends them and reads all their answers in one round
 * trip. Unless a BEGIN came before, those of one round are a transaction. After one fails, the rest
 * of its round is passed over. */
#pragma once

#include <libpq-fe.h>

#include "base/clock.h"
#include "store/database.h"

/* How long the server may be silent when an answer is due. */
#define LINK_PATIENCE (5 * SECOND)

#define LINK_QUEUE_MAX 128

DEFINE_AUTO_POINTER(PGresult, PQclear)

struct link {
    PGconn *handle;
    int64_t patience;
    bool lost;      /* it is of no more use */
    bool silent;    /* and that took all its patience to learn */
    bool contended; /* the last round failed in waiting for a lock */
    bool committed; /* the last round held a COMMIT, and that took effect */

    struct prepared *statements;
    size_t statement_count;
    struct deadline plans_expire;
    unsigned statements_run; /* since the plans were last discarded */

    /* For each answer that is due: the statement that is being prepared, or -1 for a result. */
    int due[LINK_QUEUE_MAX];
    size_t due_count;
    size_t queued_bytes;
};

/* Gives `text` without the white space around it, or says what is wrong without quoting it. */
int link_check_url(const char *text, char **ret_url, struct error *error);

int link_open(const char *url, struct link **ret_link, struct error *error);
void link_free(struct link *link);
DEFINE_AUTO_POINTER(struct link, link_free)

/* The statement is translated and prepared at its first use. A failure shows in link_settle(). */
void link_queue(struct link *link, const char *sql, struct values values);

/* Whether to settle before more is queued. */
bool link_is_full(const struct link *link);

/* Gives the last statement's result, unless `ret_result` is NULL. */
int link_settle(struct link *link, PGresult **ret_result, struct error *error);

/* With nothing queued: several statements, as they are. */
int link_run_script(struct link *link, const char *sql, struct error *error);

/* For one that has been idle: whether the server has hung up meanwhile. */
bool link_is_stale(const struct link *link);

/* ---- translate.c ---- */

char *translate_statement(const char *sql);
char *translate_schema(const char *sql);

/* Defines what dialect.h promises. */
extern const char translation_functions[];
