#include "base/text.h"
#include "cli/help/help.h"
#include "cli/places.h"

/* Flags that many verbs take, and that are described once. */
#define SHARED_GROUPS (SETTINGS_SERVER | SETTINGS_CLIENT)

/* A list ends with one that has no term. */
struct item {
    const char *term;
    const char *text;
};

static const char *const description[] = {
    HELP_TAGLINE " \"berth serve\" runs them behind an HTTP API that is compatible with SPACE's "
                 "and E2B's. The other verbs are its clients, but for doctor, migrate, backup and "
                 "those about this program.",
    "Flags may follow operands, until \"--\" or the start of CMD. Wherever an id is taken, so is "
    "the start of it, or a name or label. If several fit, the verb lists them and leaves them "
    "alone.",
    "Lists are tables. With --json they are the API's objects, and with --quiet only ids. Messages "
    "go to standard error, and so does progress, if that is a terminal.",
    NULL,
};

static const char *const configuration[] = {
    "Each of the server's flags, but for --config, may be set in the configuration file, on a line "
    "of \"name = value\" without the dashes. A flag wins over its variable, and that over the "
    "file. "
    "A switch is yes or no. A flag that may be repeated may have several lines. A relative path "
    "starts from the file's folder. \"#\" begins a comment, at the start of a line or after a "
    "space. A value may be in quotes.",
    "\"berth serve --check\" checks the settings. Clients read only data-dir and token-file, to "
    "find the local server.",
    NULL,
};

static const struct item variables[] = {
    {"SPACE_API_URL, SPACE_DATA_PLANE_URL, SPACE_API_TOKEN",
     "The server that clients call, and their token. Without them, the local server."},
    {"AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN",
     "The server's login for its bucket and for AWS Secrets Manager."},
    {"AWS_ENDPOINT_URL_SECRETS_MANAGER, AWS_ENDPOINT_URL", "Where that service is, if not at AWS."},
    {"BERTH_SECURITY_MIRROR", "The mirror for the security updates of the server's images."},
    {"SSL_CERT_FILE", "Further certificate authorities that sandboxes' gateways trust."},
    {"DOCKER_CONFIG", "The folder of the config.json that has logins for registries."},
    {"XDG_CONFIG_HOME, XDG_DATA_HOME, XDG_CACHE_HOME",
     "Where a user other than root has the files below."},
    {"TMPDIR", "Where a build's context is packed; /var/tmp by default."},
    {"TERM, NO_COLOR", "A TERM of dumb turns progress off, and NO_COLOR bold text."},
    {0},
};

static const struct item files[] = {
    {SYSTEM_CONFIGURATION ", ~/.config/berth/berth.conf",
     "The configuration file of root, and of another user."},
    {SYSTEM_DATA_DIRECTORY ", ~/.local/share/berth",
     "The data directory: records, keys, templates, sandboxes and snapshots."},
    {SYSTEM_DATA_DIRECTORY "/token",
     "The admin token. Members of the group " SYSTEM_GROUP " can read it."},
    {SYSTEM_DATA_DIRECTORY "/endpoints", "The running server's two URLs."},
    {SYSTEM_CACHE_DIRECTORY ", ~/.cache/berth", "Built images, which may be deleted."},
    {"~/.docker/config.json", "Logins for the registries that a build pulls from."},
    {0},
};

static const struct {
    int status;
    const char *text;
} statuses[] = {
    {EXIT_SUCCESS, "Success."},
    {EXIT_FAILURE, "Any failure not below."},
    {STATUS_USAGE, "Bad usage, a value that is refused, or an ambiguous name."},
    {STATUS_NO_SUCH_THING, "What was named does not exist."},
    {STATUS_WRONG_STATE, "Not possible in the present state."},
    {STATUS_NO_ROOM, "No room: a quota, or the host's memory or disk."},
    {STATUS_NO_SERVER, "No server answers, or it refuses the token."},
    {STATUS_FORBIDDEN, "The token may not do what an admin verb asks."},
    {STATUS_TIMED_OUT, "The command ran out of time."},
    {STATUS_RUN_FAILED, "Berth failed, in a verb that exits with a command's status."},
    {STATUS_NOT_EXECUTABLE, "The command's program cannot be executed."},
    {STATUS_NOT_FOUND, "The command's program was not found."},
};

static void put(const char *text) {
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    for (const char *at = text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (byte < ARRAY_SIZE(escapes) && escapes[byte])
            fputs(escapes[byte], stdout);
        else
            putchar(byte);
    }
}

/* `before` and `after` are roff. */
static void put_between(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    put(text);
    fputs(after, stdout);
}

static void print_paragraphs(const char *section, const char *const *paragraphs) {
    printf(".SH %s\n", section);
    for (size_t i = 0; paragraphs[i]; i++)
        put_between(i > 0 ? ".PP\n" : "", paragraphs[i], "\n");
}

static void print_items(const struct item *items) {
    for (; items->term; items++) {
        put_between(".TP\n\\fB", items->term, "\\fR\n");
        put_between("", items->text, "\n");
    }
}

static void print_setting(const struct setting *setting) {
    put_between(".TP\n\\fB\\-\\-", setting->flag, "\\fR");
    if (setting->letter)
        printf(", \\fB\\-%c\\fR", setting->letter);
    if (setting->placeholder)
        put_between(" \\fI", setting->placeholder, "\\fR");
    put_between("\n", setting->help, ".\n");

    AUTO_FREE char *twin = setting_twin(setting);
    if (setting->fallback)
        put_between("Default: ", setting->fallback, ".\n");
    if (setting->find_fallback)
        puts("Default: see FILES.");
    if (twin)
        put_between("Variable: \\fB", twin, setting->alias ? "\\fR or\n" : "\\fR.\n");
    if (setting->alias)
        put_between("\\fB", setting->alias, "\\fR.\n");
}

static void print_group(const char *section, unsigned group) {
    printf(".SH %s\n", section);
    for (const struct setting *row = setting_table; row < setting_table + setting_count; row++)
        if (row->groups & group)
            print_setting(row);
}

/* Notes that are laid out in columns keep their lines. */
static void print_notes(const char *notes) {
    bool has_columns = strstr(notes, "  ");
    put_between(has_columns ? ".PP\n.nf\n" : "", notes, has_columns ? ".fi\n" : "");
}

static void print_verb(const struct verb *verb) {
    AUTO_FREE char *synopsis = verb_synopsis(verb);
    AUTO_FREE char *aliases = help_aliases(verb);
    put_between(".PP\n\\fBberth ", verb->name, "\\fR ");
    put_between("", synopsis, "\n.RS 4\n");
    put_between("", verb->summary, ".\n");
    if (verb->notes)
        print_notes(verb->notes);
    if (aliases)
        put_between("Also called: ", aliases, ".\n");
    if (verb->groups & SETTINGS_SERVER)
        puts("It takes the SERVER FLAGS.");
    put_between(".IP \"\" 4\n", verb->example, "\n");

    struct settings_scope scope = verb_scope(verb);
    scope.groups &= ~(unsigned)SHARED_GROUPS;
    for (const struct setting *row = setting_table; row < setting_table + setting_count; row++)
        if (settings_scope_has(&scope, row))
            print_setting(row);
    puts(".RE");
}

void manual_print(void) {
    puts(".TH BERTH 1 \"\" \"Berth " BERTH_VERSION "\" \"User Commands\"\n"
         ".nh\n"
         ".ds AD l\n"
         ".ad l\n"
         ".SH NAME\n"
         "berth \\- run tasks in microVM sandboxes\n"
         ".SH SYNOPSIS\n"
         "\\fBberth\\fR \\fIVERB\\fR [\\fIFLAG\\fR...] [\\fIOPERAND\\fR...]");
    print_paragraphs("DESCRIPTION", description);

    puts(".SH VERBS");
    const struct verb *verb = NULL;
    const char *heading = NULL;
    for (size_t i = 0; (verb = verb_at(i, &heading)); i++) {
        if (heading)
            put_between(".SS ", heading, "\n");
        print_verb(verb);
    }

    print_group("CLIENT FLAGS", SETTINGS_CLIENT);
    print_group("SERVER FLAGS", SETTINGS_SERVER);
    print_paragraphs("CONFIGURATION", configuration);
    puts(".SH ENVIRONMENT\nThe variables that stand in for flags are given with those.");
    print_items(variables);
    puts(".SH FILES");
    print_items(files);

    puts(".SH EXIT STATUS\n"
         "run, exec, shell and attach exit with the command's status, or one from 124 on.");
    for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
        printf(".TP\n.B %d\n", statuses[i].status);
        put_between("", statuses[i].text, "\n");
    }
}
