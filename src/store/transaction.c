#include "store/engine.h"

int transaction_begin_with(struct store *store, enum store_durability durability,
                           struct exclusion exclusion, struct transaction *ret_transaction,
                           struct error *error) {
    if (store->engine->in_transaction(store))
        return error_set(error, ERROR_INTERNAL, "a transaction was begun inside another");

    int result = store->engine->begin(store, durability, exclusion, error);
    if (result >= 0)
        ret_transaction->store = store;
    else if (store->engine->in_transaction(store))
        store->engine->finish(store, false, NULL);
    return result;
}

int transaction_begin(struct store *store, enum store_durability durability,
                      struct transaction *ret_transaction, struct error *error) {
    return transaction_begin_with(store, durability, (struct exclusion){.all = true},
                                  ret_transaction, error);
}

int transaction_begin_on(struct store *store, enum store_durability durability, const char *subject,
                         struct transaction *ret_transaction, struct error *error) {
    return transaction_begin_with(store, durability, (struct exclusion){.subject = subject},
                                  ret_transaction, error);
}

int transaction_lock(struct store *store, const char *name, struct error *error) {
    if (!store->engine->in_transaction(store))
        return error_set(error, ERROR_INTERNAL, "%s was locked outside a transaction", name);
    return store->engine->lock(store, name, error);
}

int transaction_commit(struct transaction *transaction, struct error *error) {
    struct store *store = TAKE_POINTER(transaction->store);
    return store->engine->finish(store, true, error);
}

void transaction_end(struct transaction *transaction) {
    struct store *store = TAKE_POINTER(transaction->store);
    if (store)
        store->engine->finish(store, false, NULL);
}
