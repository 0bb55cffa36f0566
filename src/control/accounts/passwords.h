/* Hashing passwords with argon2id. A hash takes 19 MiB and tens of milliseconds, and strangers can
 * ask for one, so a process makes only a few at once. */
#pragma once

#include "model/account.h"

#define PASSWORD_TURNS_MAX 2
#define PASSWORD_WAITERS_MAX 32

/* The right to hash. Zeroed, it is not held. */
struct password_turn {
    bool held;
};

/* ERROR_BUSY if too many are waiting, or after a few seconds. Never inside a transaction. */
int password_turn_begin(struct password_turn *turn, struct error *error);
void password_turn_end(struct password_turn *turn);
DEFINE_AUTO_VALUE(struct password_turn, password_turn_end)

/* These two need a turn. */
int password_hash(const char *password, struct password_hash *ret_hash, struct error *error);

/* Returns whether it matches. An empty hash matches nothing, but takes as long. */
int password_verify(const struct password_hash *hash, const char *password, struct error *error);
