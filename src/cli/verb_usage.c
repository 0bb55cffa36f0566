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

struct settings_scope verb_scope(const struct verb *verb) {
    AUTO(grammar_clear) struct grammar grammar = grammar_of(verb);
    return (struct settings_scope){verb->groups | (verb->request ? SETTINGS_CLIENT : 0),
                                   grammar.command_start, verb->own_flags};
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
    const struct settings_scope scope = verb_scope(verb);
    TRY(settings_read(&scope, arguments, ret_settings, error));
    if (ret_settings->help)
        return 0;

    TRY(check_operands(&grammar, &ret_settings->operands, error));
    int result = verb->check ? verb->check(ret_settings, error) : 0;
    if (result < 0 && error)
        configuration_locate(&ret_settings->configuration, error);
    return result;
}

char *verb_synopsis(const struct verb *verb) {
    const char *operands = verb->operands ?: "";
    const char *command = strstr(operands, COMMAND_OPERAND);
    if (!command)
        return text_format("[FLAG...]%s%s", *operands ? " " : "", operands);

    if (command > operands && command[-1] == '[')
        command--;
    return text_format("[FLAG...] %.*s[--] %s", (int)(command - operands), operands, command);
}
