#include "base/text.h"
#include "cli/text/suggestion.h"
#include "cli/text/words.h"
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
    {console_verbs, NULL},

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

    {help_verbs, "This program"},
    {completion_verbs, NULL},
};

/* Whatever verb ends in the first word also answers to the second. */
static const char *const synonyms[][2] = {
    {"ls", "list"},
    {"rm", "remove"},
    {"rm", "delete"},
    {"inspect", "show"},
};

/* Other programs' words, which are not quite the same here, and so are only suggested. */
static const char *const lookalikes[][2] = {
    {"images", "template ls"},
    {"rmi", "template rm"},
    {"pull", "template import"},
    {"logs", "attach"},
    {"ssh", "shell"},
    {"unpause", "resume"},
    {"top", "ps"},
    {"copy", "cp"},
    {"commit", "snapshot create"},
};

const struct verb *verb_at(size_t index, const char **ret_heading) {
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct verb *verb = files[i].verbs; verb->name; verb++)
            if (index-- == 0) {
                if (ret_heading)
                    *ret_heading = verb == files[i].verbs ? files[i].heading : NULL;
                return verb;
            }
    return NULL;
}

static const char *last_word(const char *name) {
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

void verb_names(const struct verb *verb, struct text_list *ret_names) {
    text_list_add(ret_names, verb->name);
    words_split(verb->aliases, "|", ret_names);
    for (size_t i = 0, count = ret_names->count; i < count; i++) {
        const char *name = ret_names->items[i];
        const char *last = last_word(name);
        for (size_t j = 0; j < ARRAY_SIZE(synonyms); j++)
            if (text_equal(last, synonyms[j][0]))
                text_list_add_format(ret_names, "%.*s%s", (int)(last - name), name, synonyms[j][1]);
    }
}

char *verb_word_after(const char *name, const char *family) {
    const char *rest = family ? text_after(text_after(name, family) ?: "", " ") : name;
    return rest ? text_from_bytes(rest, strcspn(rest, " ")) : NULL;
}

/* How many of the words are the name: 0 if they are not. */
static size_t match(const char *name, char *const *words) {
    const char *rest = name;
    for (size_t i = 0; rest && words[i]; i++) {
        if (text_equal(rest, words[i]))
            return i + 1;
        rest = text_after(text_after(rest, words[i]) ?: "", " ");
    }
    return 0;
}

const struct verb *verb_take(char *const **arguments) {
    const struct verb *best = NULL;
    size_t most = 0;
    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        AUTO(text_list_clear) struct text_list names = {0};
        verb_names(verb, &names);
        for (size_t j = 0; j < names.count; j++) {
            size_t words = match(names.items[j], *arguments);
            if (words > most) {
                best = verb;
                most = words;
            }
        }
    }
    *arguments += most;
    return best;
}

static bool is_family(const char *words) {
    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        AUTO_FREE char *word = verb_word_after(verb->name, words);
        if (word)
            return true;
    }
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

/* The word that would follow the family; with `anywhere`, any later one too. */
static void consider_name(struct suggestion *suggestion, const char *name, const char *family,
                          bool anywhere) {
    AUTO_FREE char *word = verb_word_after(name, family);
    if (!word)
        return;

    AUTO_FREE char *meant = family ? text_format("%s %s", family, word) : text_duplicate(word);
    suggestion_consider_as(suggestion, word, meant);
    if (anywhere)
        consider_name(suggestion, name, meant, true);
}

static void consider_verbs(struct suggestion *suggestion, const char *family, bool anywhere) {
    const struct verb *verb = NULL;
    for (size_t i = 0; (verb = verb_at(i, NULL)); i++) {
        AUTO(text_list_clear) struct text_list names = {0};
        verb_names(verb, &names);
        for (size_t j = 0; j < (anywhere ? 1 : names.count); j++)
            consider_name(suggestion, names.items[j], family, anywhere);
    }
}

int verb_refuse(const char *family, const char *word, struct error *error) {
    struct suggestion suggestion = {.typed = word};
    consider_verbs(&suggestion, family, false);
    for (size_t i = 0; !family && i < ARRAY_SIZE(lookalikes); i++)
        if (text_equal(word, lookalikes[i][0]))
            suggestion_consider_as(&suggestion, word, lookalikes[i][1]);
    consider_verbs(&suggestion, family, true);

    const char *space = family ? " " : "";
    AUTO_FREE char *phrase = suggestion_phrase(&suggestion, "berth ");
    if (*word == '-' && !*phrase)
        return error_set(error, ERROR_INVALID, "a verb must come before its flags, such as %.*s",
                         (int)strcspn(word, "="), word);
    return error_set(error, ERROR_INVALID, "there is no verb \"%s%s%s\"%s", family ?: "", space,
                     word, phrase);
}
