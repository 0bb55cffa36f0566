#include "cli/settings.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/setting_value.h"
#include "cli/text/suggestion.h"
#include "cli/text/words.h"

#define KEY_DIGITS 64

const char *settings_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *setting_twin(const struct setting *setting) {
    if (!(setting->groups & SETTINGS_WITH_TWINS))
        return NULL;

    char *name = text_format("BERTH_%s", setting->flag);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return name;
}

bool setting_is_configurable(const struct setting *setting) {
    return (setting->groups & SETTINGS_SERVER) && !text_equal(setting->flag, "config");
}

bool settings_scope_has(const struct settings_scope *scope, const struct setting *setting) {
    if (setting->groups == SETTINGS_OWN)
        return words_include(scope->own_flags, " ", setting->flag);
    return setting->groups & scope->groups;
}

static bool is_named_by(const struct setting *setting, const char *flag) {
    const char *name = text_after(flag, "--");
    if (name)
        return text_equal(name, setting->flag);
    return strlen(flag) == 2 && flag[1] == setting->letter;
}

const struct setting *settings_scope_find(const struct settings_scope *scope, const char *flag) {
    for (const struct setting *row = setting_table; row < setting_table + setting_count; row++)
        if (is_named_by(row, flag) && settings_scope_has(scope, row))
            return row;
    return NULL;
}

static int refuse_flag(const struct settings_scope *scope, const char *flag, struct error *error) {
    if ((scope->groups & SETTINGS_EXEC) && words_include("-it|-ti|-t|--tty", "|", flag))
        return error_set(error, ERROR_INVALID,
                         "there is no flag %s; for a terminal, use \"berth shell\"", flag);

    struct suggestion suggestion = {.typed = flag};
    for (const struct setting *row = setting_table; row < setting_table + setting_count; row++)
        if (settings_scope_has(scope, row))
            suggestion_consider(&suggestion, row->flag);
    suggestion_consider(&suggestion, "help");

    AUTO_FREE char *phrase = suggestion_phrase(&suggestion, "--");
    return error_set(error, ERROR_INVALID, "there is no flag %s%s", flag, phrase);
}

/* Takes "--flag", "--flag=value" or "--flag value" off the front of *arguments. Returns its row. */
static int read_flag(const struct settings_scope *scope, char *const **arguments,
                     struct settings *settings, struct error *error) {
    const char *argument = *(*arguments)++;
    size_t length = strcspn(argument, "=");
    AUTO_FREE char *flag = text_from_bytes(argument, length);

    const struct setting *setting = settings_scope_find(scope, flag);
    if (!setting)
        return refuse_flag(scope, flag, error);

    const char *value = "";
    if (argument[length] == '=')
        value = argument + length + 1;
    else if (setting->kind == SETTING_SWITCH)
        value = "1";
    else if (**arguments && !text_after(**arguments, "--"))
        value = *(*arguments)++;
    if (*value == '\0' && setting->kind != SETTING_SWITCH)
        return error_set(error, ERROR_INVALID, "%s needs a value: %s", flag, setting->placeholder);

    TRY(setting_assign(settings, setting, flag, value, error));
    return (int)(setting - setting_table);
}

static int assign_entry(struct settings *settings, const struct configuration *file,
                        const struct configuration_entry *entry, struct error *error) {
    const struct setting *setting = entry->setting;
    bool is_marked = setting->takes_file && *entry->value == '@';
    if (!is_marked && setting->kind != SETTING_PATH && setting->kind != SETTING_JSON)
        return setting_assign(settings, setting, setting->flag, entry->value, error);

    /* Later errors would quote it as a path. */
    if (hex_is_valid(entry->value, KEY_DIGITS) || strstr(entry->value, "-----BEGIN"))
        return error_set(error, ERROR_INVALID, "%s must be a file's name, not its content",
                         setting->flag);
    if (entry->value[is_marked] == '~' || entry->value[is_marked] == '$')
        return error_set(error, ERROR_INVALID,
                         "%s: \"~\" and variables are not expanded here; write the whole path",
                         setting->flag);

    AUTO_FREE char *path = configuration_resolve(file, entry->value + is_marked);
    AUTO_FREE char *value = text_format("%s%s", is_marked ? "@" : "", path);
    return setting_assign(settings, setting, setting->flag, value, error);
}

/* Returns whether the file sets it. */
static int read_from_file(const struct setting *setting, struct configuration *file,
                          struct settings *settings, struct error *error) {
    bool found = false;
    for (size_t i = 0; i < file->count; i++) {
        struct configuration_entry *entry = &file->entries[i];
        if (entry->setting != setting)
            continue;
        TRY(error_wrap(assign_entry(settings, file, entry, error), error, "%s, line %u", file->path,
                       entry->line));
        found = true;
    }
    return found;
}

/* Also those that are overridden now, and would count on another day. */
static int check_every_line(struct configuration *file, struct error *error) {
    AUTO(settings_clear) struct settings unused = {0};
    for (size_t i = 0; i < file->count; i++)
        TRY(read_from_file(file->entries[i].setting, file, &unused, error));
    return 0;
}

static int read_without_flag(const struct setting *setting, struct settings *settings,
                             struct error *error) {
    AUTO_FREE char *twin = setting_twin(setting);
    const char *variables[] = {twin, setting->alias};
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
        const char *value = variables[i] ? settings_variable(variables[i]) : NULL;
        if (value)
            return setting_assign(settings, setting, variables[i], value, error);
    }

    struct configuration *file = &settings->configuration;
    for (size_t i = 0; i < file->count; i++)
        file->entries[i].is_used |= file->entries[i].setting == setting;
    if (TRY(read_from_file(setting, file, settings, error)))
        return 0;

    if (setting->fallback)
        return setting_assign(settings, setting, setting->flag, setting->fallback, error);
    if (!setting->find_fallback)
        return 0;

    AUTO_FREE char *found = setting->find_fallback();
    if (!found)
        return error_set(error, ERROR_INVALID,
                         "--%s has no default for this user; give it, or set %s", setting->flag,
                         twin);
    return setting_assign(settings, setting, twin, found, error);
}

/* The flag that was given, and cannot go with this one; NULL if there is none. */
static const struct setting *find_rival(const struct setting *setting, const bool *given) {
    for (size_t i = 0; setting->excludes && i < setting_count; i++)
        if (given[i] && words_include(setting->excludes, "|", setting_table[i].flag))
            return &setting_table[i];
    return NULL;
}

/* A client looks in it only to find the server, which it may do without. */
static int open_configuration(const struct settings_scope *scope, struct settings *settings,
                              struct error *error) {
    const struct setting *setting = settings_scope_find(scope, "--config");
    if (!setting)
        return 0;
    if (!settings->configuration_path)
        TRY(read_without_flag(setting, settings, error));

    bool is_client = scope->groups & SETTINGS_CLIENT;
    AUTO_FREE char *path = text_duplicate(settings->configuration_path) ?: configuration_find();
    if (!path)
        return 0;
    int result = configuration_read(path, is_client, &settings->configuration, error);
    if (is_client && !settings->configuration_path)
        return 0;
    TRY(result);
    return settings->check ? check_every_line(&settings->configuration, error) : 0;
}

static int read_the_rest(const struct settings_scope *scope, const bool *given,
                         struct settings *settings, struct error *error) {
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *setting = &setting_table[i];
        const struct setting *rival = find_rival(setting, given);
        if (given[i] && rival)
            return error_set(error, ERROR_INVALID, "give --%s or --%s, not both", setting->flag,
                             rival->flag);
        if (given[i] && (setting->groups & scope->groups) == SETTINGS_SANDBOX)
            settings->sandbox_flag = setting->flag;
        if (!given[i] && !rival && settings_scope_has(scope, setting))
            TRY(read_without_flag(setting, settings, error));
    }
    return 0;
}

int settings_read(const struct settings_scope *scope, char *const *arguments,
                  struct settings *ret_settings, struct error *error) {
    AUTO_FREE bool *given = NEW_ARRAY(bool, setting_count);
    struct text_list *operands = &ret_settings->operands;
    while (*arguments && operands->count <= scope->command_start) {
        if (text_equal(*arguments, "--")) {
            arguments++;
            break;
        }
        if (words_include("--help|-h", "|", *arguments)) {
            ret_settings->help = true;
            return 0;
        }
        if (**arguments == '-' && (*arguments)[1])
            given[TRY(read_flag(scope, &arguments, ret_settings, error))] = true;
        else
            text_list_add(operands, *arguments++);
    }

    for (; *arguments; arguments++)
        text_list_add(operands, *arguments);
    TRY(open_configuration(scope, ret_settings, error));
    return read_the_rest(scope, given, ret_settings, error);
}

void settings_clear(struct settings *settings) {
    for (size_t i = 0; i < setting_count; i++) {
        void *member = setting_member(settings, &setting_table[i]);
        if (setting_table[i].kind == SETTING_LIST)
            text_list_clear(member);
        if (setting_table[i].kind == SETTING_JSON)
            json_decref(TAKE_POINTER(*(json_t **)member));
    }
    configuration_clear(&settings->configuration);
    text_list_clear(&settings->operands);
    text_list_clear(&settings->storage);
    *settings = (struct settings){0};
}
