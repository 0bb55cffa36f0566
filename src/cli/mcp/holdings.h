/* The sandboxes and snapshots that this conversation has made.
 *
 * The program has the admin token, so this is what keeps a model from everything else on the
 * server: a tool gets no id that is not here. Any thread may call these. */
#pragma once

#include "base/thread.h"
#include "cli/client/remote.h"

enum holding_kind {
    HOLDING_SANDBOX,
    HOLDING_SNAPSHOT,
    HOLDING_KIND_COUNT,
};

struct holding {
    enum holding_kind kind;
    char id[ID_TEXT_SIZE];
    struct sandbox_id sandbox; /* a snapshot's, or itself */
};

struct holdings {
    pthread_mutex_t lock; /* guards the rest */
    unsigned limits[HOLDING_KIND_COUNT];

    /* These start zeroed. */
    unsigned reserved[HOLDING_KIND_COUNT];
    struct holding *items;
    size_t count;
};

void holdings_clear(struct holdings *holdings);
DEFINE_AUTO_VALUE(struct holdings, holdings_clear)

/* Room for what is being made, so that calls side by side cannot pass a limit. Zeroed, it has
 * none. */
struct reservation {
    struct holdings *holdings;
    enum holding_kind kind;
    unsigned count;
};

int holdings_reserve(struct holdings *holdings, enum holding_kind kind, unsigned count,
                     struct reservation *ret_reservation, struct error *error);

/* Uses up one place. */
void reservation_fill(struct reservation *reservation, const char *id,
                      const struct sandbox_id *sandbox);

/* Gives back the places that are left. */
void reservation_end(struct reservation *reservation);
DEFINE_AUTO_VALUE(struct reservation, reservation_end)

/* ERROR_NOT_FOUND, naming those that there are, if it is not held. */
int holdings_find(struct holdings *holdings, enum holding_kind kind, const char *id,
                  struct holding *ret_holding, struct error *error);

/* Has the server delete what has that id, a sandbox's snapshots included, or with NULL everything.
 * It cannot be cancelled, and waits only until the server has accepted, which is durable. What
 * fails stays held. */
int holdings_delete(struct holdings *holdings, struct remote *remote, const char *id,
                    struct error *error);
