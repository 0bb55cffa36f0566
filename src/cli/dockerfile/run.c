#include "base/text.h"
#include "cli/dockerfile/translation.h"
#include "model/words.h"

/* For a here-document that names its own interpreter, which it is given as $1. */
#define RUN_AS_FILE                                                                  \
    "script=$(mktemp) && printf %s \"$1\" >\"$script\" && chmod 700 \"$script\" && " \
    "\"$script\"; status=$?; rm -f \"$script\"; exit $status"

/* Two kinds need no filesystem: a secret in a variable, and a cache, which may always be empty. */
static int read_mount(struct translation *translation, const char *value, json_t *secrets,
                      struct error *error) {
    AUTO(text_list_clear) struct text_list fields = {0};
    AUTO_FREE char *copy = text_duplicate(value);
    for (char *rest = copy; rest;)
        text_list_add(&fields, strsep(&rest, ","));

    const char *type = variable_find(&fields, "type") ?: "bind";
    if (text_equal(type, "cache") && !variable_find(&fields, "from")) {
        translation_note(translation, "--mount=type=cache is not mounted, so what the step leaves "
                                      "there stays in the stage");
        return 0;
    }

    const char *variable = variable_find(&fields, "env");
    bool is_file = variable_find(&fields, "target") || variable_find(&fields, "dst") ||
                   variable_find(&fields, "destination");
    if (!text_equal(type, "secret") || is_file || !variable ||
        !text_equal(variable_find(&fields, "id") ?: variable, variable))
        return error_set(error, ERROR_INVALID,
                         "RUN --mount=%s is not supported; only type=cache and "
                         "type=secret,id=NAME,env=NAME are",
                         value);
    json_array_append_new(secrets, json_string(variable));
    return 0;
}

/* "<<NAME" or "<< NAME", with no command that would read it. */
static bool is_only_document(const struct instruction *instruction) {
    const char *rest = text_after(instruction->arguments, "<<");
    return rest && !strpbrk(rest + strspn(rest, "- \t"), " \t<>|&;");
}

static json_t *describe_command(const struct instruction *instruction) {
    if (instruction->is_array)
        return json_pack("{s:o}", "argv", json_from_text_list(&instruction->words));

    const char *script = instruction->documents[0].body;
    bool is_script = script && is_only_document(instruction);
    if (is_script && text_after(script, "#!"))
        return json_pack("{s:[sssss]}", "argv", "/bin/sh", "-c", RUN_AS_FILE, "sh", script);
    if (is_script)
        return json_pack("{s:s}", "command", *script ? script : ":");

    /* Any others are for the shell to read, as they stood. */
    AUTO(buffer_clear) struct buffer command = BUFFER_WITH_LIMIT(4 * MIB);
    buffer_append_text(&command, instruction->arguments);
    for (size_t i = 0; i < instruction->document_count; i++)
        buffer_append_format(&command, "\n%s%s", instruction->documents[i].body,
                             instruction->documents[i].name);
    return json_pack("{s:s}", "command", buffer_text(&command));
}

int translate_run(struct translation *translation, struct error *error) {
    const struct instruction *instruction = translation->instruction;
    const char *network = translation_flag(translation, "network");
    if (network && !text_equal(network, "default"))
        return error_set(error, ERROR_INVALID,
                         "RUN --network=%s is not supported; one policy holds for the whole build",
                         network);

    json_auto_t *secrets = json_array();
    for (size_t i = 0; i < instruction->flags.count; i++) {
        const char *mount = text_after(instruction->flags.items[i], "--mount=");
        if (mount)
            TRY(read_mount(translation, mount, secrets, error));
    }

    json_t *step = translation_add_step(translation, "run", describe_command(instruction), false);
    if (json_array_size(secrets) > 0)
        json_object_set(step, "env_refs", secrets);
    return 0;
}

int translate_shell(struct translation *translation, struct error *error) {
    const struct instruction *instruction = translation->instruction;
    if (!instruction->is_array)
        return error_set(error, ERROR_INVALID,
                         "SHELL takes a JSON array, such as [\"/bin/bash\", \"-c\"]");
    translation_add_step(translation, "shell",
                         json_pack("{s:o}", "argv", json_from_text_list(&instruction->words)),
                         false);
    return 0;
}
