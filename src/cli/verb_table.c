#include "base/text.h"
#include "cli/verbs.h"

#define NAME_WIDTH_MIN 17

/* In the order of --help. A row without a heading belongs under the one before. */
static const struct {
    const struct verb *verbs;
    const char *heading;
} files[] = {
    {run_verbs, "Commands"},
    {shell_verbs, NULL},
    {exec_verbs, NULL},
    {process_verbs, NULL},
    {session_verbs, NULL},

    {create_verbs, "Sandboxes"},
    {list_verbs, NULL},
    {action_verbs, NULL},
    {update_verbs, NULL},
    {event_verbs, NULL},
    {stats_verbs, NULL},

    {snapshot_verbs, "Snapshots and forks"},
    {fork_verbs, NULL},
    {diff_verbs, NULL},

    {copy_verbs, "Files, volumes and ports"},
    {watch_verbs, NULL},
    {volume_verbs, NULL},
    {forward_verbs, NULL},
    {port_verbs, NULL},

    {template_build_verbs, "Templates"},
    {template_verbs, NULL},
    {pool_verbs, NULL},

    {secret_verbs, "Credentials and audit"},
    {audit_verbs, NULL},

    {env_verbs, "Agents"},
    {mcp_verbs, NULL},

    {account_verbs, "Administration"},
    {organisation_verbs, NULL},
    {user_verbs, NULL},
    {key_verbs, NULL},
    {quota_verbs, NULL},
    {node_verbs, NULL},

    {serve_verbs, "The server"},
    {doctor_verbs, NULL},
    {bench_verbs, NULL},
    {drain_verbs, NULL},
    {backup_verbs, NULL},
};

/* The rest of its name; NULL if it is not of that family. */
static const char *name_within(const struct verb *verb, const char *family) {
    const char *rest = text_after(verb->name, family);
    return rest ? text_after(rest, " ") : NULL;
}

/* How many of the words are its name: 0 if they are not. */
static size_t match(const struct verb *verb, char *const *words) {
    const char *rest = verb->name;
    for (size_t i = 0; rest && words[i]; i++) {
        if (text_equal(rest, words[i]))
            return i + 1;
        rest = text_after(rest, words[i]);
        rest = rest ? text_after(rest, " ") : NULL;
    }
    return 0;
}

const struct verb *verb_take(char *const **arguments) {
    const struct verb *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct verb *verb = files[i].verbs; verb->name; verb++) {
            size_t words = match(verb, *arguments);
            if (words > most) {
                best = verb;
                most = words;
            }
        }
    *arguments += most;
    return best;
}

static bool is_family(const char *words) {
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct verb *verb = files[i].verbs; verb->name; verb++)
            if (name_within(verb, words))
                return true;
    return false;
}

char *verb_take_family(char *const **arguments) {
    char *family = NULL;
    for (; **arguments; ++*arguments) {
        AUTO_FREE char *longer =
            family ? text_format("%s %s", family, **arguments) : text_duplicate(**arguments);
        if (!is_family(longer))
            break;
        free(family);
        family = TAKE_POINTER(longer);
    }
    return family;
}

static bool is_listed(const struct verb *verb, const char *family) {
    return !family || name_within(verb, family);
}

/* Of the names under the heading at `first`. */
static int width_from(size_t first, const char *family) {
    size_t width = NAME_WIDTH_MIN;
    for (size_t i = first; i < ARRAY_SIZE(files) && (i == first || !files[i].heading); i++)
        for (const struct verb *verb = files[i].verbs; verb->name; verb++)
            if (is_listed(verb, family))
                width = MAX(width, strlen(verb->name) + 1);
    return (int)width;
}

void verb_print_list(const char *family, FILE *stream) {
    int width = 0;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        if (files[i].heading)
            width = width_from(i, family);
        if (files[i].heading && !family)
            fprintf(stream, "\n%s:\n", files[i].heading);
        for (const struct verb *verb = files[i].verbs; verb->name; verb++)
            if (is_listed(verb, family))
                fprintf(stream, "  %-*s %s\n", width, verb->name, verb->summary);
    }
}
