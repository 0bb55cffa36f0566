#include "cli/help/completion.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/text/table.h"
#include "cli/text/words.h"

/* The flags that say which server and organisation live names are to come from. */
#define SERVER_FLAGS "config data-dir server-ca org"

struct completion {
    const char *typed;  /* the word so far, or the value in it */
    const char *lead;   /* the "--flag=" before that value, or "" */
    const char *action; /* the answer's first line */
    json_t *matches;    /* with descriptions for values */
    struct text_list flags;
    struct text_list operands;
};

static void offer(struct completion *completion, const char *word, const char *description) {
    json_object_set_new(completion->matches, word, json_string(description));
}

static void offer_choices(struct completion *completion, const char *choices) {
    AUTO(text_list_clear) struct text_list words = {0};
    words_split(choices, "|", &words);
    for (size_t i = 0; i < words.count; i++)
        offer(completion, words.items[i], "");
}

static void offer_verbs(struct completion *completion, char *const *words) {
    AUTO_FREE char *family = verb_take_family(&words);
    const struct verb *verb = NULL;
    for (size_t i = 0; !*words && (verb = verb_at(i, NULL)); i++) {
        AUTO_FREE char *word = verb_word_after(verb->name, family);
        bool is_last = word && !strchr(verb->name + (family ? strlen(family) + 1 : 0), ' ');
        if (word)
            offer(completion, word, is_last ? verb->summary : "");
    }
}

static void offer_flags(struct completion *completion, const struct settings_scope *scope) {
    for (const struct setting *row = setting_table; row < setting_table + setting_count; row++) {
        AUTO_FREE char *flag = text_format("--%s", row->flag);
        if (settings_scope_has(scope, row))
            offer(completion, flag, row->help);
    }
    offer(completion, "--help", "Describe this verb");
}

static void offer_live(struct completion *completion, const char *kind, json_t *names) {
    live_names_add(kind, completion->typed, completion->flags.items,
                   completion->operands.count > 0 ? completion->operands.items[0] : NULL, names);
}

/* Each with a colon, since a path is to follow. */
static void offer_stems(struct completion *completion, const char *kind) {
    json_auto_t *names = json_object();
    offer_live(completion, kind, names);

    const char *name = NULL;
    json_t *description = NULL;
    json_object_foreach(names, name, description) {
        AUTO_FREE char *stem = text_format("%s:", name);
        if (text_after(stem, completion->typed))
            json_object_set(completion->matches, stem, description);
    }
    completion->action = "stems";
}

/* A shell lists files or takes matches, not both; so beside sandboxes, files are matches too. */
static void offer_copy_side(struct completion *completion) {
    if (!strpbrk(completion->typed, "/:"))
        offer_stems(completion, "SANDBOX");
    if (json_object_size(completion->matches) == 0) {
        bool is_remote = completion->typed[strcspn(completion->typed, "/:")] == ':';
        completion->action = is_remote ? "words" : "files";
        return;
    }

    AUTO(text_list_clear) struct text_list names = {0};
    directory_list(AT_FDCWD, ".", &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        struct stat status;
        bool is_folder = stat(names.items[i], &status) == 0 && S_ISDIR(status.st_mode);
        AUTO_FREE char *name = text_format("%s%s", names.items[i], is_folder ? "/" : "");
        if (*name != '.')
            offer(completion, name, "");
    }
}

static void offer_value(struct completion *completion, const struct setting *setting) {
    const char *kind = setting->placeholder ?: "yes|no";
    if (text_equal(setting->flag, "template"))
        offer_live(completion, "RELEASE", completion->matches);
    else if (text_equal(setting->flag, "volume"))
        offer_stems(completion, "VOLUME");
    else if (text_equal(kind, "DIR") && setting->kind == SETTING_PATH)
        completion->action = "folders";
    else if (text_equal(kind, "FILE") || text_equal(kind, "PATH"))
        completion->action = "files";
    else if (strchr(kind, '|') && !setting->takes_file)
        offer_choices(completion, kind);
    else
        offer_live(completion, kind, completion->matches);
}

static void offer_operand(struct completion *completion, const struct verb *verb) {
    AUTO(text_list_clear) struct text_list kinds = {0};
    words_split(verb->operands, " ", &kinds);
    size_t index = completion->operands.count;
    if (index >= kinds.count && (kinds.count == 0 || !strstr(verb->operands, "...")))
        return;

    char *kind = kinds.items[MIN(index, kinds.count - 1)];
    kind += *kind == '[';
    kind[strcspn(kind, ".[]")] = '\0';
    if (text_equal(verb->name, "cp"))
        offer_copy_side(completion);
    else if (text_equal(kind, "VERB"))
        offer_verbs(completion, completion->operands.items ?: (char *const[]){NULL});
    else if (text_equal(kind, "SOURCE"))
        completion->action = "files";
    else if (text_equal(kind, "CONTEXT") || (text_equal(kind, "FOLDER") && !verb->request))
        completion->action = "folders";
    else if (text_equal(kind, "NAME") && text_after(verb->name, "template "))
        offer_live(completion, "TEMPLATE", completion->matches);
    else if (strchr(kind, '|'))
        offer_choices(completion, kind);
    else
        offer_live(completion, kind, completion->matches);
}

static void note_flag(struct completion *completion, const struct setting *setting,
                      const char *value) {
    if (!words_include(SERVER_FLAGS, " ", setting->flag))
        return;
    const char *home = text_after(value, "~/") ? settings_variable("HOME") : NULL;
    text_list_add_format(&completion->flags, "--%s=%s%s", setting->flag, home ?: "",
                         value + (home != NULL));
}

static const struct setting *find_flag(const struct settings_scope *scope, const char *word) {
    AUTO_FREE char *flag = text_from_bytes(word, strcspn(word, "="));
    return settings_scope_find(scope, flag);
}

/* `words` are those between the verb and the one that is typed. */
static void complete_arguments(struct completion *completion, const struct verb *verb,
                               char *const *words) {
    const struct settings_scope scope = verb_scope(verb);
    bool takes_flags = true;
    for (; *words; words++) {
        const struct setting *setting = takes_flags ? find_flag(&scope, *words) : NULL;
        if (!takes_flags || **words != '-' || !(*words)[1]) {
            text_list_add(&completion->operands, *words);
            takes_flags = takes_flags && completion->operands.count <= scope.command_start;
        } else if (text_equal(*words, "--")) {
            takes_flags = false;
        } else if (setting && strchr(*words, '=')) {
            note_flag(completion, setting, strchr(*words, '=') + 1);
        } else if (setting && setting->kind != SETTING_SWITCH && words[1]) {
            note_flag(completion, setting, *++words);
        } else if (setting && setting->kind != SETTING_SWITCH) {
            offer_value(completion, setting);
            return;
        }
    }

    const char *equals = strchr(completion->typed, '=');
    const struct setting *setting = find_flag(&scope, completion->typed);
    if (!takes_flags || *completion->typed != '-') {
        offer_operand(completion, verb);
    } else if (equals && setting) {
        completion->lead = completion->typed;
        completion->typed = equals + 1;
        offer_value(completion, setting);
    } else {
        offer_flags(completion, &scope);
    }
}

/* Bash replaces only what follows an "=", a ":" or a quote, and types a match as it is. */
static void print_for_bash(const char *match, const char *line, const char *replaced) {
    size_t length = strlen(line);
    AUTO_FREE char *kept = text_from_bytes(line, length - MIN(strlen(replaced), length));
    AUTO(text_list_clear) struct text_list words = {0};
    char quote = words_from_shell(kept, &words);

    const char *rest = text_after(match, words.items[words.count - 1]);
    AUTO_FREE char *escaped = rest ? words_escape(rest, quote) : NULL;
    if (!escaped)
        return;

    /* Bash closes the quote, unless the match ends with one. */
    size_t end = strlen(escaped);
    printf("%s%.*s\n", escaped, quote && end > 0 && escaped[end - 1] == quote, &quote);
}

static void print_matches(const struct completion *completion, char *const *arguments) {
    int lead = *completion->lead ? (int)(completion->typed - completion->lead) : 0;
    const char *name = NULL;
    const json_t *description = NULL;
    json_object_foreach(completion->matches, name, description) {
        AUTO_FREE char *harmless = text_duplicate(name);
        AUTO_FREE char *text = text_duplicate(json_string_value(description) ?: "");
        cell_make_harmless(harmless);
        cell_make_harmless(text);
        if (!text_after(name, completion->typed) || !text_equal(name, harmless))
            continue;

        AUTO_FREE char *match = text_format("%.*s%s", lead, completion->lead, name);
        if (arguments[1])
            print_for_bash(match, arguments[0], arguments[1]);
        else
            printf("%s\t%s\n", match, text);
    }
}

int completion_answer(char *const *arguments) {
    if (!arguments[0])
        return STATUS_USAGE;

    AUTO(text_list_clear) struct text_list line = {0};
    words_from_shell(arguments[0], &line);
    if (line.count < 2)
        return STATUS_USAGE;
    line.count--;
    AUTO_FREE char *typed = TAKE_POINTER(line.items[line.count]);

    json_auto_t *matches = json_object();
    struct completion completion = {typed, "", "words", .matches = matches};
    char *const *words = line.items + 1;
    const struct verb *verb = verb_take(&words);
    if (verb)
        complete_arguments(&completion, verb, words);
    else
        offer_verbs(&completion, words);

    puts(completion.action);
    print_matches(&completion, arguments);
    text_list_clear(&completion.flags);
    text_list_clear(&completion.operands);
    return EXIT_SUCCESS;
}
