/* The verbs of the `berth` program. A file defines one verb or a family of them, help included, and
 * verb_table.c lists the files. */
#pragma once

#include "cli/client/remote.h"
#include "cli/settings.h"

/* Exit statuses, besides EXIT_SUCCESS and EXIT_FAILURE. */
#define STATUS_USAGE 2
#define STATUS_NO_SUCH_THING 3
#define STATUS_WRONG_STATE 4
#define STATUS_NO_ROOM 5
#define STATUS_NO_SERVER 6
#define STATUS_FORBIDDEN 7

/* A verb that exits with a command's status has those of env(1) and timeout(1) for its own. */
#define STATUS_TIMED_OUT 124
#define STATUS_RUN_FAILED 125
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

/* One use of a verb that is a client of the API. */
struct invocation {
    const struct verb *verb;
    const struct settings *settings;
    char *const *operands; /* as many as the verb's `operands` allows, in UTF-8; then NULL */
    struct remote remote;  /* of a server that is ready */
    int signal;            /* one that the verb has taken, of which the program must still die */
};

struct verb {
    const char *name;    /* one word, or more in a family: "snapshot ls", "admin user ls" */
    const char *aliases; /* optional: "a|b c", besides those that verb_names() derives */

    /* As --help shows them, and as they are checked: [ONE] is optional, MANY... may repeat, and
     * flags end where CMD... begins. NULL for none. */
    const char *operands;

    const char *summary;
    const char *notes; /* optional: whole lines */
    const char *example;
    unsigned groups;       /* of its flags; a client also has SETTINGS_CLIENT */
    const char *own_flags; /* optional: those of SETTINGS_OWN that it takes, as "role all" */

    /* Optional: finds bad usage that the tables cannot express. */
    int (*check)(const struct settings *settings, struct error *error);

    /* Either it works by itself, reports its own failure and returns the exit status, */
    int (*perform)(const struct settings *settings);

    /* or it is a client, and returns the exit status or an error. */
    int (*request)(struct invocation *invocation, struct error *error);
    bool cleans_up;     /* a signal makes its calls fail, and ends the program only afterwards */
    bool connects_late; /* it calls invocation_connect() itself, if it comes to need a server */
    bool passes_status; /* it exits as a command did, so its own failures are STATUS_RUN_FAILED */
};

/* ---- verb_table.c ---- */

/* Each of these ends with a verb that has no name. */
extern const struct verb account_verbs[], organisation_verbs[], user_verbs[], key_verbs[];
extern const struct verb quota_verbs[], node_verbs[], backup_verbs[], help_verbs[],
    completion_verbs[], console_verbs[];
extern const struct verb bench_verbs[], env_verbs[], mcp_verbs[], volume_verbs[];
extern const struct verb serve_verbs[], doctor_verbs[], drain_verbs[], run_verbs[], create_verbs[],
    list_verbs[], action_verbs[], update_verbs[], exec_verbs[], process_verbs[], snapshot_verbs[],
    fork_verbs[], diff_verbs[], event_verbs[], stats_verbs[], secret_verbs[], audit_verbs[],
    shell_verbs[], session_verbs[], port_verbs[], forward_verbs[], copy_verbs[], watch_verbs[],
    template_build_verbs[], template_verbs[], pool_verbs[];

/* In the order of --help, from 0; NULL after the last. *ret_heading, which may be NULL, gets the
 * heading that begins at this verb, or NULL. */
const struct verb *verb_at(size_t index, const char **ret_heading);

/* Its name, and then the others that it answers to. */
void verb_names(const struct verb *verb, struct text_list *ret_names);

/* The word that follows `family` in `name`; NULL if none does. The family may be NULL. */
char *verb_word_after(const char *name, const char *family);

/* Takes a verb's name off the front of *arguments, which end with NULL. NULL if none is there. */
const struct verb *verb_take(char *const **arguments);

/* The same for as many words as begin some verbs' names, such as "admin user". Allocated. */
char *verb_take_family(char *const **arguments);

/* Says that there is no such verb in the family, which may be NULL, and what may be meant. */
int verb_refuse(const char *family, const char *word, struct error *error);

/* ---- verb_usage.c ---- */

struct settings_scope verb_scope(const struct verb *verb);

/* Its flags and operands, as they follow its name in a usage line. */
char *verb_synopsis(const struct verb *verb);

/* As settings_read(), and checks the operands. */
int verb_read_arguments(const struct verb *verb, char *const *arguments,
                        struct settings *ret_settings, struct error *error);

/* ---- invocation.c ---- */

/* Finds the server, makes the verb's request and reports a failure. Returns the exit status. */
int invocation_perform(const struct verb *verb, const struct settings *settings);

/* Finds the server, unless that has been done. `cleans_up` takes effect from here. */
int invocation_connect(struct invocation *invocation, struct error *error);

/* Its message, with the command line's words in place of the API's. */
char *invocation_word_failure(const struct error *error);

/* Logs the error, and returns the exit status that goes with it. */
int invocation_report(const struct invocation *invocation, const struct error *error);

/* Calls `act` for each operand, also after a failure. Returns the exit status. */
int invocation_for_each(struct invocation *invocation,
                        int (*act)(struct invocation *invocation, const char *operand,
                                   struct error *error),
                        struct error *error);

/* As invocation_report(), for one of several things that a verb does. The first failure decides
 * *status. */
void invocation_report_one(const struct invocation *invocation, const struct error *error,
                           int *status);
