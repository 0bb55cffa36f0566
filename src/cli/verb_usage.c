#include "base/text.h"
#include "cli/verbs.h"

#define COMMAND_OPERAND "CMD..."

/* What a verb's `operands` says. */
struct grammar {
    struct text_list required;
    size_t most;
    size_t command_start;
};

static struct grammar grammar_of(const struct verb *verb) {
    struct grammar grammar = {.command_start = SETTINGS_NO_COMMAND};
    AUTO_FREE char *copy = text_duplicate(verb->operands);
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, " ");
        if (strstr(word, COMMAND_OPERAND))
            grammar.command_start = grammar.most;
        if (word[0] != '[')
            text_list_add(&grammar.required, word);
        grammar.most =
            strstr(word, "...") || grammar.most == SIZE_MAX ? SIZE_MAX : grammar.most + 1;
    }
    return grammar;
}

static void grammar_clear(struct grammar *grammar) {
    text_list_clear(&grammar->required);
}
DEFINE_AUTO_VALUE(struct grammar, grammar_clear)

static unsigned groups_of(const struct verb *verb) {
    return verb->groups | (verb->request ? SETTINGS_CLIENT : 0);
}

static bool takes_account_flag(const struct verb *verb, const struct setting *setting) {
    AUTO_FREE char *copy = text_duplicate(verb->account_flags);
    for (char *rest = copy; rest && setting->groups == SETTINGS_ACCOUNT;)
        if (text_equal(strsep(&rest, " "), setting->flag))
            return true;
    return false;
}

/* For a row that has no default. */
static bool is_given(const struct setting *setting, const struct settings *settings) {
    const void *member = (const char *)settings + setting->offset;
    if (setting->kind == SETTING_SWITCH)
        return *(const bool *)member;
    if (setting->kind == SETTING_LIST)
        return ((const struct text_list *)member)->count > 0;
    return *(const char *const *)member != NULL;
}

static int check_account_flags(const struct verb *verb, const struct settings *settings,
                               struct error *error) {
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count;
         setting++)
        if (setting->groups == SETTINGS_ACCOUNT && is_given(setting, settings) &&
            !takes_account_flag(verb, setting))
            return error_set(error, ERROR_INVALID, "there is no flag --%s", setting->flag);
    return 0;
}

static void print_account_flags(const struct verb *verb) {
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count;
         setting++)
        if (takes_account_flag(verb, setting))
            printf("  --%s%s%s\n      %s.\n", setting->flag, setting->placeholder ? " " : "",
                   setting->placeholder ?: "", setting->help);
}

static int check_operands(const struct grammar *grammar, const struct text_list *operands,
                          struct error *error) {
    if (operands->count < grammar->required.count)
        return error_set(error, ERROR_INVALID, "%s is missing",
                         grammar->required.items[operands->count]);
    if (operands->count > grammar->most)
        return error_set(error, ERROR_INVALID, "\"%s\" is %s", operands->items[grammar->most],
                         grammar->most == 0 ? "not a flag" : "one operand too many");

    for (size_t i = 0; i < operands->count; i++) {
        const char *word = operands->items[i];
        if (utf8_is_valid(word, strlen(word)))
            continue;
        if (i < grammar->command_start)
            return error_set(error, ERROR_INVALID, "\"%s\" is not UTF-8", word);
        return error_set(error, ERROR_INVALID,
                         "word %zu of the command is not UTF-8, which the API needs: \"%s\"",
                         i - grammar->command_start + 1, word);
    }
    return 0;
}

int verb_read_arguments(const struct verb *verb, char *const *arguments,
                        struct settings *ret_settings, struct error *error) {
    AUTO(grammar_clear) struct grammar grammar = grammar_of(verb);
    unsigned groups = groups_of(verb) | (verb->account_flags ? SETTINGS_ACCOUNT : 0);
    TRY(settings_read(groups, grammar.command_start, arguments, ret_settings, error));
    if (ret_settings->help)
        return 0;

    if (verb->account_flags)
        TRY(check_account_flags(verb, ret_settings, error));
    TRY(check_operands(&grammar, &ret_settings->operands, error));
    return verb->check ? verb->check(ret_settings, error) : 0;
}

void verb_print_help(const struct verb *verb) {
    const char *operands = verb->operands ?: "";
    const char *command = strstr(operands, COMMAND_OPERAND);
    if (command && command > operands && command[-1] == '[')
        command--;
    printf("usage: berth %s [FLAG...]%s", verb->name, *operands ? " " : "");
    if (command)
        printf("%.*s[--] ", (int)(command - operands), operands);
    printf("%s\n\n%s.\n\n", command ?: operands, verb->summary);

    if (verb->notes)
        printf("%s\n", verb->notes);
    printf("Example:\n  %s\n\n", verb->example);
    settings_print_help(groups_of(verb), stdout);
    print_account_flags(verb);
}
