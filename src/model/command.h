/* A command, and the session through which a client attaches to it. */
#pragma once

#include "base/crypto.h"
#include "base/text_list.h"
#include "model/id.h"

#define COMMAND_ARGUMENTS_MAX 4096

/* Owns all its members. */
struct command {
    struct text_list arguments;
    struct text_list environment; /* from environment_add() */
    char *directory;              /* NULL: the user's home */
    char *user;                   /* NULL: the template's */
    int64_t timeout;              /* milliseconds; 0 for none */
};

/* Checks the arguments, the directory and the user; errors name the API's fields. */
int command_check(const struct command *command, struct error *error);

void command_clear(struct command *command);
DEFINE_AUTO_VALUE(struct command, command_clear)

/* A process's id is opaque text of 1 to 128 bytes. For a command, it is the session's id. */
int process_id_check(const char *process_id, struct error *error);

struct session {
    struct session_id id;
    struct sandbox_id sandbox;
    struct session_id process; /* its own id, unless the process came from another sandbox */
    bool started;
    bool rewound; /* the sandbox was rolled back since its output was last read */
    struct digest token_hash;
    int64_t token_expires_at;
    int64_t created_at;
    int64_t expires_at;
};
