#include "control/accounts/passwords.h"

#include <argon2.h>
#include <string.h>

#include "base/random.h"
#include "base/thread.h"

#define PASSES 2
#define MEMORY_KIB (19 * 1024)
#define LANES 1
#define SALT_SIZE 16
#define HASH_SIZE 32

#define TURN_PATIENCE (5 * SECOND)

static struct {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t ended;
    unsigned held;
    unsigned waiting;
} turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};

int password_turn_begin(struct password_turn *turn, struct error *error) {
    struct deadline deadline = deadline_in_scaled(TURN_PATIENCE);
    LOCK_SCOPE(&turns.lock);

    bool may_wait = turns.waiting < PASSWORD_WAITERS_MAX;
    turns.waiting++;
    while (turns.held == PASSWORD_TURNS_MAX && may_wait)
        may_wait = condition_wait(&turns.ended, &turns.lock, deadline);
    turns.waiting--;

    if (turns.held == PASSWORD_TURNS_MAX)
        return error_set(error, ERROR_BUSY, "too many passwords are being checked; try again");
    turns.held++;
    turn->held = true;
    return 0;
}

void password_turn_end(struct password_turn *turn) {
    if (!TAKE(turn->held, false))
        return;

    LOCK_SCOPE(&turns.lock);
    turns.held--;
    pthread_cond_signal(&turns.ended);
}

static int failure(int status, struct error *error) {
    return error_set(error, ERROR_INTERNAL, "cannot hash a password: %s",
                     argon2_error_message(status));
}

int password_hash(const char *password, struct password_hash *ret_hash, struct error *error) {
    uint8_t salt[SALT_SIZE];
    random_fill(salt, sizeof salt);
    int status =
        argon2id_hash_encoded(PASSES, MEMORY_KIB, LANES, password, strlen(password), salt,
                              sizeof salt, HASH_SIZE, ret_hash->text, sizeof ret_hash->text);
    return status == ARGON2_OK ? 0 : failure(status, error);
}

int password_verify(const struct password_hash *hash, const char *password, struct error *error) {
    struct password_hash unwanted;
    if (!*hash->text)
        return password_hash(password, &unwanted, error);

    int status = argon2id_verify(hash->text, password, strlen(password));
    if (status != ARGON2_OK && status != ARGON2_VERIFY_MISMATCH)
        return failure(status, error);
    return status == ARGON2_OK;
}
