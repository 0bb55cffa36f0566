#include "cli/settings.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/text/user_json.h"
#include "model/duration.h"

#define TWIN_COLUMN 36

const char *settings_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* NULL if it has none. */
static char *twin_name(const struct setting *setting) {
    if (!(setting->groups & SETTINGS_WITH_TWINS))
        return NULL;

    char *name = text_format("BERTH_%s", setting->flag);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return name;
}

static void *member_of(struct settings *settings, const struct setting *setting) {
    return (char *)settings + setting->offset;
}

static bool is_one_of(const char *word, const char *choices) {
    AUTO_FREE char *copy = text_duplicate(choices);
    for (char *rest = copy; rest;)
        if (text_equal(word, strsep(&rest, "|")))
            return true;
    return false;
}

static int refuse(const char *source, const char *expected, const char *value,
                  struct error *error) {
    return error_set(error, ERROR_INVALID, "%s must be %s, not \"%s\"", source, expected, value);
}

static int assign_switch(bool *member, const char *source, const char *value, struct error *error) {
    *member = is_one_of(value, "1|true|yes|on");
    if (!*member && !is_one_of(value, "0|false|no|off"))
        return refuse(source, "1, true, yes or on, or else 0, false, no or off", value, error);
    return 0;
}

static int assign_number(unsigned *member, unsigned least, unsigned most, const char *source,
                         const char *value, struct error *error) {
    uint64_t number = 0;
    if (!text_to_unsigned(value, most, &number) || number < least) {
        AUTO_FREE char *expected = text_format("a whole number from %u to %u", least, most);
        return refuse(source, expected, value, error);
    }
    *member = (unsigned)number;
    return 0;
}

static int assign_seconds(unsigned *member, const char *source, const char *value,
                          struct error *error) {
    int64_t duration = 0;
    if (duration_parse("", value, &duration, NULL) < 0 || duration % SECOND != 0 ||
        duration / SECOND > UINT32_MAX)
        return refuse(source, "a duration of whole seconds, such as 30s, 1.5m, 2h or 1d", value,
                      error);
    *member = (unsigned)(duration / SECOND);
    return 0;
}

static int assign_text(struct settings *settings, const char **member, const char *value) {
    text_list_add(&settings->storage, value);
    *member = settings->storage.items[settings->storage.count - 1];
    return 0;
}

static int assign_path(struct settings *settings, const char **member, const char *source,
                       const char *value, struct error *error) {
    if (value[0] == '/')
        return assign_text(settings, member, value);

    AUTO_FREE char *here = get_current_dir_name();
    if (!here)
        return error_system(error, "%s is relative, and the current folder is unknown", source);
    AUTO_FREE char *path = text_format("%s/%s", here, value);
    return assign_text(settings, member, path);
}

/* The API passes over a member that it does not know, and so would over a mistyped one. */
static int assign_json(json_t **member, const char *members, const char *path,
                       struct error *error) {
    json_decref(TAKE_POINTER(*member));
    TRY(user_json_read(path, member, error));

    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(*member, key, value) {
        if (!is_one_of(key, members))
            return error_set(error, ERROR_INVALID, "%s has \"%s\", which is not one of %s", path,
                             key, members);
    }
    return 0;
}

/* `source` is the flag or the variable that gave the value. */
static int assign(struct settings *settings, const struct setting *setting, const char *source,
                  const char *value, struct error *error) {
    void *member = member_of(settings, setting);
    if (setting->rule && !setting->rule->accepts(value))
        return refuse(source, setting->rule->expected, value, error);

    switch (setting->kind) {
    case SETTING_SWITCH:
        return assign_switch(member, source, value, error);
    case SETTING_NUMBER:
        return assign_number(member, 1, setting->most, source, value, error);
    case SETTING_COUNT:
        return assign_number(member, 0, setting->most, source, value, error);
    case SETTING_SECONDS:
        return assign_seconds(member, source, value, error);
    case SETTING_CHOICE:
        if (!is_one_of(value, setting->placeholder))
            return refuse(source, setting->placeholder, value, error);
        return assign_text(settings, member, value);
    case SETTING_TEXT:
        return assign_text(settings, member, value);
    case SETTING_PATH:
        return assign_path(settings, member, source, value, error);
    case SETTING_JSON:
        return error_wrap(assign_json(member, setting->members, value, error), error, "%s", source);
    case SETTING_LIST:
        text_list_add(member, value);
        break;
    }
    return 0;
}

static bool is_named_by(const struct setting *setting, const char *flag) {
    const char *name = text_after(flag, "--");
    if (name)
        return text_equal(name, setting->flag);
    return strlen(flag) == 2 && flag[1] == setting->letter;
}

static const struct setting *find_setting(unsigned groups, const char *flag) {
    for (size_t i = 0; i < setting_count; i++)
        if ((setting_table[i].groups & groups) && is_named_by(&setting_table[i], flag))
            return &setting_table[i];
    return NULL;
}

/* Takes "--flag", "--flag=value" or "--flag value" off the front of *arguments. Returns its row. */
static int read_flag(unsigned groups, char *const **arguments, struct settings *settings,
                     struct error *error) {
    const char *argument = *(*arguments)++;
    size_t length = strcspn(argument, "=");
    AUTO_FREE char *flag = text_from_bytes(argument, length);

    const struct setting *setting = find_setting(groups, flag);
    if (!setting)
        return error_set(error, ERROR_INVALID, "there is no flag %s", flag);

    const char *value = "";
    if (argument[length] == '=')
        value = argument + length + 1;
    else if (setting->kind == SETTING_SWITCH)
        value = "1";
    else if (**arguments && !text_after(**arguments, "--"))
        value = *(*arguments)++;
    if (*value == '\0' && setting->kind != SETTING_SWITCH)
        return error_set(error, ERROR_INVALID, "%s needs a value: %s", flag, setting->placeholder);

    TRY(assign(settings, setting, flag, value, error));
    return (int)(setting - setting_table);
}

static int read_without_flag(const struct setting *setting, struct settings *settings,
                             struct error *error) {
    AUTO_FREE char *twin = twin_name(setting);
    const char *variables[] = {twin, setting->alias};
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
        const char *value = variables[i] ? settings_variable(variables[i]) : NULL;
        if (value)
            return assign(settings, setting, variables[i], value, error);
    }

    if (setting->fallback)
        return assign(settings, setting, setting->flag, setting->fallback, error);
    if (!setting->find_fallback)
        return 0;

    AUTO_FREE char *found = setting->find_fallback();
    if (!found)
        return error_set(error, ERROR_INVALID,
                         "--%s has no default for this user; give it, or set %s", setting->flag,
                         twin);
    return assign(settings, setting, twin, found, error);
}

/* The flag that was given, and cannot go with this one; NULL if there is none. */
static const struct setting *find_rival(const struct setting *setting, const bool *given) {
    for (size_t i = 0; setting->excludes && i < setting_count; i++)
        if (given[i] && is_one_of(setting_table[i].flag, setting->excludes))
            return &setting_table[i];
    return NULL;
}

static int read_the_rest(unsigned groups, const bool *given, struct settings *settings,
                         struct error *error) {
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *setting = &setting_table[i];
        const struct setting *rival = find_rival(setting, given);
        if (given[i] && rival)
            return error_set(error, ERROR_INVALID, "give --%s or --%s, not both", setting->flag,
                             rival->flag);
        if (given[i] && (setting->groups & groups) == SETTINGS_SANDBOX)
            settings->sandbox_flag = setting->flag;
        if (!given[i] && !rival && (setting->groups & groups))
            TRY(read_without_flag(setting, settings, error));
    }
    return 0;
}

int settings_read(unsigned groups, size_t command_start, char *const *arguments,
                  struct settings *ret_settings, struct error *error) {
    AUTO_FREE bool *given = NEW_ARRAY(bool, setting_count);
    struct text_list *operands = &ret_settings->operands;
    while (*arguments && operands->count <= command_start) {
        if (text_equal(*arguments, "--")) {
            arguments++;
            break;
        }
        if (is_one_of(*arguments, "--help|-h")) {
            ret_settings->help = true;
            return 0;
        }
        if (**arguments == '-' && (*arguments)[1])
            given[TRY(read_flag(groups, &arguments, ret_settings, error))] = true;
        else
            text_list_add(operands, *arguments++);
    }

    for (; *arguments; arguments++)
        text_list_add(operands, *arguments);
    return read_the_rest(groups, given, ret_settings, error);
}

static void print_setting(const struct setting *setting, FILE *stream) {
    AUTO_FREE char *twin = twin_name(setting);
    AUTO_FREE char *fallback =
        setting->find_fallback ? setting->find_fallback() : text_duplicate(setting->fallback);

    int width = fprintf(stream, "  --%s", setting->flag);
    if (setting->letter)
        width += fprintf(stream, ", -%c", setting->letter);
    if (setting->placeholder)
        width += fprintf(stream, " %s", setting->placeholder);
    if (twin)
        fprintf(stream, "%*s %s", MAX(TWIN_COLUMN - width, 0), "", twin);
    if (setting->alias)
        fprintf(stream, ", %s", setting->alias);
    fprintf(stream, "\n      %s.", setting->help);
    if (fallback)
        fprintf(stream, " Default: %s", fallback);
    fputc('\n', stream);
}

void settings_print_help(unsigned groups, FILE *stream) {
    fputs("Flags, and the variables that stand in for them:\n", stream);
    for (size_t i = 0; i < setting_count; i++)
        if (setting_table[i].groups & groups)
            print_setting(&setting_table[i], stream);
}

void settings_clear(struct settings *settings) {
    for (size_t i = 0; i < setting_count; i++) {
        void *member = member_of(settings, &setting_table[i]);
        if (setting_table[i].kind == SETTING_LIST)
            text_list_clear(member);
        if (setting_table[i].kind == SETTING_JSON)
            json_decref(TAKE_POINTER(*(json_t **)member));
    }
    text_list_clear(&settings->operands);
    text_list_clear(&settings->storage);
    *settings = (struct settings){0};
}
