#include "cli/help/help.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/text/output.h"

#define NAME_WIDTH_MIN 17
#define TWIN_COLUMN 36

static bool is_listed(const struct verb *verb, const char *family) {
    AUTO_FREE char *word = verb_word_after(verb->name, family);
    return word != NULL;
}

/* Of the names under the heading at `first`. */
static int width_from(size_t first, const char *family) {
    size_t width = NAME_WIDTH_MIN;
    const struct verb *verb = NULL;
    const char *heading = NULL;
    for (size_t i = first; (verb = verb_at(i, &heading)) && (i == first || !heading); i++)
        if (is_listed(verb, family))
            width = MAX(width, strlen(verb->name) + 1);
    return (int)width;
}

static void print_verbs(const char *family, FILE *stream) {
    int width = 0;
    const struct verb *verb = NULL;
    const char *heading = NULL;
    for (size_t i = 0; (verb = verb_at(i, &heading)); i++) {
        if (heading)
            width = width_from(i, family);
        if (heading && !family)
            fprintf(stream, "\n%s:\n", heading);
        if (is_listed(verb, family))
            fprintf(stream, "  %-*s %s\n", width, verb->name, verb->summary);
    }
}

void help_print_family(const char *family, FILE *stream) {
    if (family) {
        fprintf(stream, "usage: berth %s VERB [FLAG...] [OPERAND...]\n\n", family);
        print_verbs(family, stream);
        return;
    }

    fputs("usage: berth VERB [FLAG...] [OPERAND...]\n\n" HELP_TAGLINE "\n", stream);
    print_verbs(NULL, stream);
    fputs("\nWherever an id is taken, so is the start of it, or a name or label.\n"
          "The server is the one that SPACE_API_URL, SPACE_DATA_PLANE_URL and SPACE_API_TOKEN\n"
          "name, or else the local one.\n\n"
          "\"berth help VERB\" or \"berth VERB --help\" gives a verb's flags and an example.\n",
          stream);
}

char *help_aliases(const struct verb *verb) {
    AUTO(text_list_clear) struct text_list names = {0};
    AUTO(buffer_clear) struct buffer line = BUFFER_WITH_LIMIT(KIB);
    verb_names(verb, &names);
    for (size_t i = 1; i < names.count; i++)
        buffer_append_format(&line, "%s%s", i > 1 ? ", " : "", names.items[i]);
    return names.count > 1 ? text_duplicate(buffer_text(&line)) : NULL;
}

static void print_setting(const struct setting *setting) {
    AUTO_FREE char *twin = setting_twin(setting);
    AUTO_FREE char *fallback =
        setting->find_fallback ? setting->find_fallback() : text_duplicate(setting->fallback);

    int width = printf("  --%s", setting->flag);
    if (setting->letter)
        width += printf(", -%c", setting->letter);
    if (setting->placeholder)
        width += printf(" %s", setting->placeholder);
    if (twin)
        printf("%*s %s", MAX(TWIN_COLUMN - width, 0), "", twin);
    if (setting->alias)
        printf(", %s", setting->alias);
    printf("\n      %s.", setting->help);
    if (fallback)
        printf(" Default: %s", fallback);
    putchar('\n');
}

void help_print_verb(const struct verb *verb) {
    AUTO_FREE char *synopsis = verb_synopsis(verb);
    AUTO_FREE char *aliases = help_aliases(verb);
    printf("usage: berth %s %s\n\n%s.\n\n", verb->name, synopsis, verb->summary);
    if (verb->notes)
        printf("%s\n", verb->notes);
    if (aliases)
        printf("Also called: %s\n\n", aliases);
    printf("Example:\n  %s\n", verb->example);

    const struct settings_scope scope = verb_scope(verb);
    const char *heading = "\nFlags, and the variables that stand in for them:\n";
    for (const struct setting *row = setting_table; row < setting_table + setting_count; row++)
        if (settings_scope_has(&scope, row)) {
            fputs(TAKE(heading, ""), stdout);
            print_setting(row);
        }
}

int help_refuse_verb(const char *family, const char *word) {
    struct error error;
    verb_refuse(family, word, &error);
    log_error("%s%s", error.message, family ? "" : "; see \"berth --help\"");
    if (family)
        help_print_family(family, stderr);
    return STATUS_USAGE;
}

static int check_help(const struct settings *settings, struct error *error) {
    if (settings->man && settings->operands.count > 0)
        return error_set(error, ERROR_INVALID, "--man covers every verb, and so takes none");
    return 0;
}

static int perform_help(const struct settings *settings) {
    char *const *words = settings->operands.items ?: (char *const[]){NULL};
    const struct verb *verb = verb_take(&words);
    AUTO_FREE char *family = verb ? NULL : verb_take_family(&words);
    if (settings->man)
        manual_print();
    else if (verb)
        help_print_verb(verb);
    else if (*words)
        return help_refuse_verb(family, *words);
    else
        help_print_family(family, stdout);
    return output_finish();
}

static int perform_version(const struct settings *settings) {
    (void)settings;
    puts("berth " BERTH_VERSION);
    return output_finish();
}

const struct verb help_verbs[] = {
    {
        .name = "help",
        .operands = "[VERB...]",
        .summary = "List the verbs, or describe one",
        .example = "berth help snapshot create",
        .own_flags = "man",
        .check = check_help,
        .perform = perform_help,
    },
    {
        .name = "version",
        .aliases = "--version",
        .summary = "Print this program's version",
        .example = "berth version",
        .perform = perform_version,
    },
    {0},
};
