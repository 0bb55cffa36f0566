/* Tickets, and the logins that they are traded for. Either stands for the token that asked for the
 * ticket, and has no rights of its own. None of these takes notice of scopes, and whatever writes
 * does so inside a transaction. */
#pragma once

#include "model/account.h"

struct store;

enum delegation_kind {
    DELEGATION_TICKET,
    DELEGATION_LOGIN,
};

struct delegation {
    enum delegation_kind kind;
    struct digest hash;
    struct digest issuer_hash;
    int64_t expires_at;
};

/* Also removes all that have expired, and the issuer's oldest of that kind past LOGINS_MAX. */
int store_add_delegation(struct store *store, const struct delegation *delegation,
                         struct error *error);

/* Returns whether there is one of that kind. One that has expired may be found too. */
int store_find_delegation(struct store *store, enum delegation_kind kind, const struct digest *hash,
                          struct delegation *ret_delegation, struct error *error);

int store_remove_delegation(struct store *store, const struct digest *hash, struct error *error);
