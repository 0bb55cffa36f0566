#include "node/jail_stock.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

#define NAME_PREFIX "jail_"

/* Long enough for the guest that was launched to run its first command. */
#define REFILL_DELAY (SECOND / 2)
#define RETRY_DELAY (30 * SECOND)

struct jail_stock {
    struct node *node;
    pthread_t filler;
    bool started;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct prepared_jail *jails[PREPARED_JAILS_MAX];
    size_t count;
    bool making;
    unsigned launches; /* under way */
    struct deadline refill_from;
    bool stopping;
};

static char *path_of(const struct node *node, const char *name) {
    return text_format("%s/" JAILS_FOLDER "/%s", node->settings.data_directory, name);
}

int jail_stock_open(struct node *node, struct jail_stock **ret_stock, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(node->folder, JAILS_FOLDER, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_of(node, names.items[i]);
        TRY(vm_destroy(&node->host, path, NULL, error));
    }

    *ret_stock = NEW(struct jail_stock);
    **ret_stock = (struct jail_stock){
        .node = node,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    return 0;
}

static int make_one(const struct node *node, struct prepared_jail **ret_jail, struct error *error) {
    char name[ID_TEXT_SIZE];
    id_generate(NAME_PREFIX, name);
    AUTO_FREE char *path = path_of(node, name);
    struct vm_plan plan = {
        .host = &node->host,
        .vmm = node->vmm,
        .name = name,
        .network = node->host.tap,
        .online = true,
    };
    TRY(room_require_spare(node, 0, error));
    return prepared_jail_make(path, &plan, ret_jail, error);
}

static void *fill(void *argument) {
    struct jail_stock *stock = argument;
    const long busy = MAX(sysconf(_SC_NPROCESSORS_ONLN) / 2, 1);
    LOCK_SCOPE(&stock->lock);

    while (!stock->stopping) {
        bool idle = stock->launches >= busy || stock->count == stock->node->settings.prepared_jails;
        if (idle || !deadline_passed(stock->refill_from)) {
            condition_wait(&stock->changed, &stock->lock,
                           idle ? DEADLINE_NEVER : stock->refill_from);
            continue;
        }

        stock->making = true;
        pthread_mutex_unlock(&stock->lock);
        struct prepared_jail *jail = NULL;
        struct error error;
        if (make_one(stock->node, &jail, &error) < 0 && error.code != ERROR_CAPACITY)
            log_warning("no jail can be prepared: %s", error.message);
        pthread_mutex_lock(&stock->lock);
        stock->making = false;
        pthread_cond_broadcast(&stock->changed);

        if (jail)
            stock->jails[stock->count++] = jail;
        else
            stock->refill_from = deadline_in(RETRY_DELAY);
    }
    return NULL;
}

int jail_stock_start(struct jail_stock *stock, struct error *error) {
    if (stock->node->settings.prepared_jails == 0)
        return 0;
    TRY(thread_start(fill, stock, &stock->filler, error));
    stock->started = true;
    return 0;
}

void jail_stock_free(struct jail_stock *stock) {
    if (!stock)
        return;
    if (stock->started) {
        pthread_mutex_lock(&stock->lock);
        stock->stopping = true;
        pthread_cond_broadcast(&stock->changed);
        pthread_mutex_unlock(&stock->lock);
        pthread_join(stock->filler, NULL);
    }
    while (stock->count > 0)
        prepared_jail_free(stock->jails[--stock->count]);
    free(stock);
}

/* The oldest goes first, so that one which has gone stale does not stay for ever. */
struct prepared_jail *jail_stock_begin_launch(struct jail_stock *stock, bool wanted) {
    LOCK_SCOPE(&stock->lock);
    stock->launches++;

    /* Another would only compete with the one that is being made. */
    while (wanted && stock->count == 0 && stock->making)
        condition_wait(&stock->changed, &stock->lock, DEADLINE_NEVER);
    if (!wanted || stock->count == 0)
        return NULL;

    struct prepared_jail *oldest = stock->jails[0];
    stock->count--;
    for (size_t i = 0; i < stock->count; i++)
        stock->jails[i] = stock->jails[i + 1];
    return oldest;
}

void jail_stock_end_launch(struct jail_stock *stock, struct prepared_jail *jail) {
    bool jail_was_taken = jail;
    prepared_jail_free(jail);

    LOCK_SCOPE(&stock->lock);
    stock->launches--;
    if (jail_was_taken && deadline_passed(stock->refill_from))
        stock->refill_from = deadline_in(REFILL_DELAY);
    pthread_cond_broadcast(&stock->changed);
}
