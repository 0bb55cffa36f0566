/* The verbs' settings. Each is a row of `setting_table`, from which parsing and --help follow.
 *
 * A value comes from the first of these that has one: the flag (--data-dir), its twin
 * (BERTH_DATA_DIR), the row's alias, the row's default. An empty variable has none. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/text_list.h"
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
    bool ephemeral;

    /* SETTINGS_RUN */
    const char *server_directory;
    const char *template;
    const char *user;
    const char *cwd;
    struct text_list environment;
    const char *timeout;
    unsigned vcpu;
    unsigned memory_mib;
    unsigned disk_mib;
    struct text_list allowed_hosts;

    /* Every group */
    unsigned deadline_scale;
    bool help;                 /* if set, nothing else is to be relied on */
    struct text_list operands; /* from the first argument that is not a flag, or after "--" */
    struct text_list storage;  /* owns the texts above */
};

enum settings_group {
    SETTINGS_SERVER,
    SETTINGS_RUN,
};

/* What the member at a row's `offset` is. */
enum setting_kind {
    SETTING_SWITCH,  /* bool */
    SETTING_NUMBER,  /* unsigned, from 1 to `most` */
    SETTING_SECONDS, /* unsigned, written as a duration */
    SETTING_TEXT,    /* const char * */
    SETTING_CHOICE,  /* const char *: one of the words of `placeholder`, which is "a|b" */
    SETTING_PATH,    /* const char *, made absolute */
    SETTING_LIST,    /* struct text_list; the flag may be repeated, and the twin gives one item */
};

struct text_rule {
    bool (*accepts)(const char *text);
    const char *expected; /* completes "must be ..." */
};

struct setting {
    enum settings_group group;
    const char *flag; /* without the dashes */
    const char *placeholder;
    enum setting_kind kind;
    size_t offset;
    const char *help;

    /* These are optional. */
    const char *alias;
    const char *fallback;
    char *(*find_fallback)(void); /* for a default that depends on the user; NULL if it has none */
    unsigned most;
    const struct text_rule *rule;
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* `arguments` are those after the verb, and end with NULL. An error names the flag or the variable,
 * and what it allows. The settings start zeroed, and need settings_clear() in either case. */
int settings_read(enum settings_group group, char *const *arguments, struct settings *ret_settings,
                  struct error *error);

void settings_print_help(enum settings_group group, FILE *stream);

void settings_clear(struct settings *settings);
DEFINE_AUTO_VALUE(struct settings, settings_clear)

/* A variable's value; NULL if it is unset or empty. */
const char *settings_variable(const char *name);
