#include "store/accounts/delegations.h"

#include "store/database.h"

static const char *const kinds[] = {[DELEGATION_TICKET] = "ticket", [DELEGATION_LOGIN] = "login"};

int store_add_delegation(struct store *store, const struct delegation *delegation,
                         struct error *error) {
    struct value issuer = text_value(delegation->issuer_hash.text);
    struct value kind = text_value(kinds[delegation->kind]);
    TRY(database_run(store, "DELETE FROM delegations WHERE expires_at <= $1",
                     VALUES(integer_value(clock_wall())), error));
    TRY(database_run(store,
                     "DELETE FROM delegations WHERE issuer_hash = $1 AND kind = $2 AND hash NOT IN"
                     " (SELECT hash FROM delegations WHERE issuer_hash = $1 AND kind = $2"
                     " ORDER BY expires_at DESC LIMIT $3)",
                     VALUES(issuer, kind, integer_value(LOGINS_MAX - 1)), error));
    return database_run(
        store,
        "INSERT INTO delegations (hash, kind, issuer_hash, expires_at) VALUES ($1, $2, $3, $4)",
        VALUES(text_value(delegation->hash.text), kind, issuer,
               integer_value(delegation->expires_at)),
        error);
}

int store_find_delegation(struct store *store, enum delegation_kind kind, const struct digest *hash,
                          struct delegation *ret_delegation, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(
            store, "SELECT issuer_hash, expires_at FROM delegations WHERE hash = $1 AND kind = $2",
            VALUES(text_value(hash->text), text_value(kinds[kind])), &rows, error)))
        return 0;

    *ret_delegation = (struct delegation){.kind = kind, .hash = *hash};
    rows_copy_text(&rows, ret_delegation->issuer_hash.text);
    ret_delegation->expires_at = rows_integer(&rows);
    return 1;
}

int store_remove_delegation(struct store *store, const struct digest *hash, struct error *error) {
    return database_run(store, "DELETE FROM delegations WHERE hash = $1",
                        VALUES(text_value(hash->text)), error);
}
