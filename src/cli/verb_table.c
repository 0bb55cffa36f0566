#include "base/text.h"
#include "cli/verbs.h"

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
    {quota_verbs, NULL},
    {node_verbs, NULL},

    {serve_verbs, "The server"},
    {doctor_verbs, NULL},
    {bench_verbs, NULL},
    {drain_verbs, NULL},
    {backup_verbs, NULL},
};

/* The second word of its name; NULL if it is not of that family. */
static const char *name_within(const struct verb *verb, const char *family) {
    const char *rest = text_after(verb->name, family);
    return rest ? text_after(rest, " ") : NULL;
}

/* How many of the words are its name: 0 if they are not. */
static size_t match(const struct verb *verb, char *const *words) {
    if (text_equal(words[0], verb->name))
        return 1;
    const char *second = name_within(verb, words[0]);
    return second && words[1] && text_equal(words[1], second) ? 2 : 0;
}

const struct verb *verb_take(char *const **arguments) {
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct verb *verb = files[i].verbs; verb->name; verb++) {
            size_t words = match(verb, *arguments);
            *arguments += words;
            if (words > 0)
                return verb;
        }
    return NULL;
}

bool verb_is_family(const char *word) {
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct verb *verb = files[i].verbs; verb->name; verb++)
            if (name_within(verb, word))
                return true;
    return false;
}

void verb_print_list(const char *family, FILE *stream) {
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        if (files[i].heading && !family)
            fprintf(stream, "\n%s:\n", files[i].heading);
        for (const struct verb *verb = files[i].verbs; verb->name; verb++)
            if (!family || name_within(verb, family))
                fprintf(stream, "  %-17s %s\n", verb->name, verb->summary);
    }
}
