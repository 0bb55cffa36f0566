#include "base/text.h"
#include "cli/dockerfile/translation.h"
#include "model/words.h"
#include "oci/image.h"

#define NOT_STARTED "is not run; give --start for a command that each sandbox begins with"
#define NO_EFFECT "has no effect on a template"

/* A row has either `translate`, or a note that says why it needs none. */
static const struct keyword {
    const char *name;
    int (*translate)(struct translation *translation, struct error *error);
    const char *flags[4]; /* one that takes a value ends with '=' */
    const char *note;
} keywords[] = {
    {"FROM", translate_from, .flags = {"--platform="}},
    {"ARG", .translate = translate_arg},
    {"RUN", translate_run, .flags = {"--mount=", "--network="}},
    {"COPY", translate_copy, .flags = {"--chown=", "--chmod=", "--link", "--from="}},
    {"ADD", translate_copy, .flags = {"--chown=", "--chmod=", "--link"}},
    {"ENV", .translate = translate_env},
    {"WORKDIR", .translate = translate_workdir},
    {"USER", .translate = translate_user},
    {"SHELL", .translate = translate_shell},
    {"CMD", .note = NOT_STARTED},
    {"ENTRYPOINT", .note = NOT_STARTED},
    {"HEALTHCHECK", .note = "is not run; give --ready for a check of the start command"},
    {"EXPOSE", .note = NO_EFFECT},
    {"LABEL", .note = NO_EFFECT},
    {"MAINTAINER", .note = NO_EFFECT},
    {"STOPSIGNAL", .note = NO_EFFECT},
    {"VOLUME", .note = NO_EFFECT},
};

static void translation_clear(struct translation *translation) {
    for (size_t i = 0; i < translation->stage_count; i++) {
        free(translation->stages[i].name);
        json_decref(translation->stages[i].json);
        variables_clear(&translation->stages[i].variables);
    }
    variables_clear(&translation->globals);
    text_list_clear(&translation->declared);
    json_decref(translation->ended);
    json_decref(translation->images);
}
DEFINE_AUTO_VALUE(struct translation, translation_clear)

static int check_flag(const struct keyword *keyword, const char *flag, struct error *error) {
    int length = (int)strcspn(flag, "=");
    for (size_t i = 0; i < ARRAY_SIZE(keyword->flags) && keyword->flags[i]; i++) {
        const char *known = keyword->flags[i];
        if (strncmp(flag, known, (size_t)length) != 0 || !strchr("=", known[length]))
            continue;
        if (known[length] && (!flag[length] || !flag[length + 1]))
            return error_set(error, ERROR_INVALID, "%.*s needs a value, after '='", length, flag);
        return 0;
    }
    return error_set(error, ERROR_INVALID, "%s %.*s is not supported", keyword->name, length, flag);
}

static int translate(struct translation *translation, const struct instruction *instruction,
                     struct error *error) {
    const struct keyword *keyword = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
        if (text_equal(instruction->keyword, keywords[i].name))
            keyword = &keywords[i];
    if (!keyword && strstr(instruction->keyword, "\xc2\xa0"))
        return error_set(error, ERROR_INVALID, "it has a no-break space; type a plain one");
    if (!keyword)
        return error_set(error, ERROR_INVALID, "the instruction %.64s is not supported",
                         instruction->keyword);

    if (translation->stage_count == 0 && keyword->translate != translate_from &&
        keyword->translate != translate_arg)
        return error_set(error, ERROR_INVALID, "%s comes before any FROM", keyword->name);

    translation->instruction = instruction;
    if (keyword->note) {
        translation_note(translation, keyword->note);
        return 0;
    }

    for (size_t i = 0; i < instruction->flags.count; i++)
        TRY(check_flag(keyword, instruction->flags.items[i], error));
    if (instruction->words.count == 0)
        return error_set(error, ERROR_INVALID, "%s needs an argument", keyword->name);
    return keyword->translate(translation, error);
}

static void predefine_platforms(struct translation *translation) {
    static const char *const sides[] = {"BUILD", "TARGET"};
    struct text_list *arguments = &translation->globals.arguments;
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        text_list_add_format(arguments, "%sPLATFORM=linux/%s", sides[i], image_host_architecture());
        text_list_add_format(arguments, "%sOS=linux", sides[i]);
        text_list_add_format(arguments, "%sARCH=%s", sides[i], image_host_architecture());
        text_list_add_format(arguments, "%sVARIANT=", sides[i]);
    }
}

static void note_unused_arguments(const struct translation *translation) {
    const struct text_list *given = &translation->options->arguments;
    for (size_t i = 0; i < given->count; i++) {
        AUTO_FREE char *name = text_from_bytes(given->items[i], strcspn(given->items[i], "="));
        if (!variable_find(&translation->declared, name))
            text_list_add_format(translation->notes, "%s has no ARG for --build-arg %s",
                                 translation->options->name, name);
    }
}

static int find_target(const struct translation *translation, struct error *error) {
    const struct dockerfile_options *options = translation->options;
    if (translation->stage_count == 0)
        return error_set(error, ERROR_INVALID, "%s has no FROM", options->name);
    if (!options->target)
        return (int)translation->stage_count - 1;

    AUTO(buffer_clear) struct buffer names = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE / 2);
    for (size_t i = 0; i < translation->stage_count; i++) {
        const char *name = translation->stages[i].name;
        if (name && strcasecmp(name, options->target) == 0)
            return (int)i;
        if (name)
            buffer_append_format(&names, "%s%s", names.length ? ", " : "; it has ", name);
    }
    return error_set(error, ERROR_INVALID, "%s has no stage \"%s\"%s", options->name,
                     options->target, buffer_text(&names));
}

static json_t *make_recipe(const struct translation *translation, const struct stage *target) {
    json_auto_t *earlier = json_array();
    for (size_t i = 0; i < target->index; i++)
        json_array_append(earlier, json_array_get(translation->ended, i));

    /* clang-format off */
    json_t *recipe = json_pack("{s:s*, s:O*}",
        "escape", translation->escape == '`' ? "`" : NULL,
        "stages", target->index > 0 ? earlier : NULL);
    /* clang-format on */
    json_object_update(recipe, target->json);
    return recipe;
}

int dockerfile_translate(const char *text, const struct dockerfile_options *options,
                         json_t **ret_recipe, struct text_list *notes, struct error *error) {
    struct lexer lexer;
    TRY(error_wrap(lexer_begin(text, &lexer, error), error, "%s, line %u", options->name,
                   lexer.line));
    AUTO(translation_clear) struct translation translation = {
        .options = options,
        .escape = lexer.escape,
        .notes = notes,
        .ended = json_array(),
        .images = json_object(),
    };
    predefine_platforms(&translation);

    for (;;) {
        AUTO(instruction_clear) struct instruction instruction = {0};
        int result = lexer_next(&lexer, &instruction, error);
        if (result == 0)
            break;
        if (result > 0)
            result = translate(&translation, &instruction, error);
        TRY(error_wrap(result, error, "%s, line %u", options->name, instruction.line));
    }

    translation_end_stage(&translation);
    note_unused_arguments(&translation);
    int target = TRY(find_target(&translation, error));
    *ret_recipe = make_recipe(&translation, &translation.stages[target]);
    return 0;
}
