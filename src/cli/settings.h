/* The verbs' settings. Each is a row of `setting_table`, from which parsing and --help follow.
 *
 * A value comes from the first of these that has one: the flag (--data-dir), its twin
 * (BERTH_DATA_DIR), the row's alias, the configuration file, the row's default. An empty variable
 * has none. Only the groups in SETTINGS_WITH_TWINS have twins. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text_list.h"
#include "cli/configuration.h"
#include "cli/egress_flags.h"
#include "model/build_settings.h"
#include "node/node.h"

/* A text without a value is NULL, and a number without one is 0. */
struct settings {
    /* SETTINGS_SERVER */
    struct node_settings node;
    const char *listen;
    const char *data_listen;
    const char *data_public_url;
    unsigned max_sandboxes;
    unsigned max_snapshots;
    unsigned displace_after;
    unsigned credential_refresh;
    bool ephemeral;
    struct egress_flags egress;
    bool e2b_closed_network;

    const char *database_url;
    const char *key_file;
    const char *token_file;
    const char *tls_certificate;
    const char *tls_key;
    bool allow_plaintext;
    const char *log_format;
    bool check;

    /* A server in a cluster */
    const char *role;
    const char *node_name;
    const char *cluster_listen;
    const char *cluster_address;
    unsigned lease;
    bool drain_on_stop;
    const char *s3_url;
    const char *s3_region;
    const char *s3_ca;

    /* Administration */
    const char *organisation;
    const char *user_role;
    const char *display_name;
    const char *password_file;
    struct text_list surfaces;
    bool all;
    bool forced;

    /* Where the server is */
    const char *server_ca;
    const char *server_directory;

    /* A sandbox */
    const char *template;
    const char *snapshot;
    const char *name;
    unsigned vcpu;
    unsigned memory_mib;
    unsigned disk_mib;
    struct text_list volumes;
    struct text_list allowed_hosts;
    struct text_list denied_hosts;
    bool allow_all;
    json_t *network_policy;
    bool default_network;
    const char *profile_changes;
    struct text_list metadata;
    struct text_list removed_metadata;
    const char *idle_timeout;
    const char *idle_action;
    json_t *auto_lifecycle;
    bool default_lifecycle;

    /* A command */
    const char *user;
    const char *cwd;
    struct text_list environment;
    const char *timeout;
    bool detach;

    /* Snapshots, forks and draining */
    const char *label;
    const char *interval;
    unsigned retain;
    unsigned count;
    const char *from;
    unsigned wait_seconds;

    /* A credential */
    const char *file;
    const char *secret_arn;

    /* A volume */
    unsigned volume_gib;

    /* Sessions */
    const char *session_kind;
    bool ended;

    /* Ports */
    const char *port_domain;
    bool public;

    /* Copying */
    bool as_tar;

    struct build_settings builds;

    /* Pulls by the server */
    struct text_list local_registries;
    const char *registry_ca;

    /* A template's build */
    const char *recipe;
    const char *target;
    struct text_list build_arguments;
    struct text_list secrets;
    struct text_list tags;
    const char *image;
    const char *start_command;
    const char *ready_command;
    unsigned ready_timeout;
    const char *registry;
    const char *registry_user;
    const char *registry_password_file;
    bool no_cache;
    bool print_recipe;

    /* A warm pool */
    unsigned pool_releases;
    unsigned pool_refill;
    unsigned pool_warming;

    /* A benchmark, with `count` */
    unsigned rate;
    unsigned burst;
    unsigned transfers;
    unsigned transfer_mib;
    const char *program;

    /* An MCP server, with `max_sandboxes` and `max_snapshots` */
    unsigned max_output;
    unsigned suspend_after;
    unsigned delete_after;

    /* Output */
    bool json;
    bool quiet;
    bool follow;
    bool man;

    /* Every verb */
    unsigned deadline_scale;
    const char *configuration_path;     /* if the user chose one */
    struct configuration configuration; /* the file that was read, if any */
    bool help;                          /* if set, nothing else is to be relied on */
    const char *sandbox_flag; /* one of SETTINGS_SANDBOX that was given as a flag, if any was */
    struct text_list operands;
    struct text_list storage; /* owns the texts above */
};

/* A row belongs to one or more groups, and a verb takes the flags of one or more. */
enum settings_group {
    SETTINGS_SERVER = 1 << 0,
    SETTINGS_CLIENT = 1 << 1,
    SETTINGS_SANDBOX = 1 << 2, /* whatever makes one */
    SETTINGS_COMMAND = 1 << 3, /* whatever runs one */

    SETTINGS_CREATE = 1 << 4,
    SETTINGS_UPDATE = 1 << 5,
    SETTINGS_EXEC = 1 << 6,
    SETTINGS_SNAPSHOT = 1 << 7,
    SETTINGS_SCHEDULE = 1 << 8,
    SETTINGS_FORK = 1 << 9,
    SETTINGS_DIFF = 1 << 10,
    SETTINGS_DRAIN = 1 << 11,
    SETTINGS_JSON = 1 << 12,
    SETTINGS_QUIET = 1 << 13,
    SETTINGS_FOLLOW = 1 << 14,
    SETTINGS_SECRET_VALUE = 1 << 15,
    SETTINGS_SECRET_ARN = 1 << 16,
    SETTINGS_SESSIONS = 1 << 17,
    SETTINGS_PORT_OPEN = 1 << 18,
    SETTINGS_COPY = 1 << 19,
    SETTINGS_BUILDER = 1 << 20, /* whatever makes a template */
    SETTINGS_BUILD = 1 << 21,
    SETTINGS_IMPORT = 1 << 22,
    SETTINGS_POOL = 1 << 23,
    SETTINGS_BENCH = 1 << 24,
    SETTINGS_VOLUME = 1 << 25,
    SETTINGS_MCP = 1 << 26,
    SETTINGS_RECORDS = 1 << 27, /* whatever opens the store without a server */
    SETTINGS_ORGANISATION = 1 << 28,
    SETTINGS_OWN = 1 << 29, /* taken one by one, by the verbs that name them */
    SETTINGS_FORCED = 1 << 30,
};

/* The others say what one call is to do, which a forgotten variable must not change. */
#define SETTINGS_WITH_TWINS \
    (SETTINGS_SERVER | SETTINGS_CLIENT | SETTINGS_SANDBOX | SETTINGS_COMMAND)

/* What the member at a row's `offset` is. */
enum setting_kind {
    SETTING_SWITCH,  /* bool */
    SETTING_NUMBER,  /* unsigned, from 1 to `most` */
    SETTING_COUNT,   /* the same from 0 */
    SETTING_SECONDS, /* unsigned, written as a duration */
    SETTING_TEXT,    /* const char * */
    SETTING_CHOICE,  /* const char *: one of the words of `placeholder`, which is "a|b" */
    SETTING_PATH,    /* const char *, made absolute */
    SETTING_LIST,    /* struct text_list; the flag may be repeated, and the twin gives one item */
    SETTING_JSON,    /* json_t *: the object in the file that is named, which has only `members` */
};

struct text_rule {
    bool (*accepts)(const char *text);
    const char *expected; /* completes "must be ..." */
};

struct setting {
    unsigned groups;
    const char *flag; /* without the dashes */
    const char *placeholder;
    enum setting_kind kind;
    size_t offset;
    const char *help;

    /* These are optional. */
    char letter; /* its short form, as in -q */
    const char *alias;
    const char *fallback;
    char *(*find_fallback)(void); /* for a default that depends on the user; NULL if it has none */
    unsigned most;
    const struct text_rule *rule;
    const char *members;  /* "a|b" */
    const char *excludes; /* "a|b": the flags that cannot be given with this one */
    bool is_secret;       /* it may hold a password, so no message quotes it */
    bool takes_file;      /* JSON as text, which may be given as @FILE */
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* Whether the configuration file can set it. */
bool setting_is_configurable(const struct setting *setting);

/* Its variable; NULL if it has none. */
char *setting_twin(const struct setting *setting);

#define SETTINGS_NO_COMMAND SIZE_MAX

/* What a verb takes. */
struct settings_scope {
    unsigned groups;
    size_t command_start;  /* the index of the operand at which flags end */
    const char *own_flags; /* optional: some of SETTINGS_OWN, as "role all" */
};

bool settings_scope_has(const struct settings_scope *scope, const struct setting *setting);

/* `flag` is "--quiet" or "-q". NULL if the scope has none such. */
const struct setting *settings_scope_find(const struct settings_scope *scope, const char *flag);

/* `arguments` are those after the verb, and end with NULL. Flags and operands mix until "--" or the
 * command. An error names the flag, the variable or the line, and what it allows. The settings
 * start zeroed, and need settings_clear() in either case. */
int settings_read(const struct settings_scope *scope, char *const *arguments,
                  struct settings *ret_settings, struct error *error);

void settings_clear(struct settings *settings);
DEFINE_AUTO_VALUE(struct settings, settings_clear)

/* A variable's value; NULL if it is unset or empty. */
const char *settings_variable(const char *name);
