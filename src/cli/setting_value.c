#include "cli/setting_value.h"

#include <ctype.h>

#include "base/text.h"
#include "cli/text/suggestion.h"
#include "cli/text/user_json.h"
#include "cli/text/words.h"
#include "model/duration.h"

void *setting_member(struct settings *settings, const struct setting *setting) {
    return (char *)settings + setting->offset;
}

/* A URL with a login may have been given for the wrong setting. */
static int refuse(const char *source, const char *expected, const char *value,
                  struct error *error) {
    if (!value || (strstr(value, "://") && strchr(value, '@')))
        return error_set(error, ERROR_INVALID, "%s must be %s", source, expected);
    return error_set(error, ERROR_INVALID, "%s must be %s, not \"%s\"", source, expected, value);
}

static int assign_switch(bool *member, const char *source, const char *value, struct error *error) {
    AUTO_FREE char *word = text_duplicate(value);
    for (char *at = word; *at; at++)
        *at = (char)tolower((unsigned char)*at);

    *member = words_include("1|true|yes|on", "|", word);
    if (!*member && !words_include("0|false|no|off", "|", word))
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
        if (words_include(members, "|", key))
            continue;

        AUTO(text_list_clear) struct text_list known = {0};
        struct suggestion suggestion = {.typed = key};
        words_split(members, "|", &known);
        for (size_t i = 0; i < known.count; i++)
            suggestion_consider(&suggestion, known.items[i]);
        AUTO_FREE char *phrase = suggestion_phrase(&suggestion, "");
        return error_set(error, ERROR_INVALID, "%s has \"%s\", which is not one of %s%s", path, key,
                         members, phrase);
    }
    return 0;
}

int setting_assign(struct settings *settings, const struct setting *setting, const char *source,
                   const char *value, struct error *error) {
    void *member = setting_member(settings, setting);
    if (setting->rule && !setting->rule->accepts(value))
        return refuse(source, setting->rule->expected, setting->is_secret ? NULL : value, error);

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
        if (!words_include(setting->placeholder, "|", value))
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
