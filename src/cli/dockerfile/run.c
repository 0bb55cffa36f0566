#include "base/text.h"
#include "cli/dockerfile/translation.h"

/* For a here-document that names its own interpreter, which it is given as $1. */
#define RUN_AS_FILE                                                                  \
    "script=$(mktemp) && printf %s \"$1\" >\"$script\" && chmod 700 \"$script\" && " \
    "\"$script\"; status=$?; rm -f \"$script\"; exit $status"

/* The one mount that needs no filesystem: "type=secret,id=NAME,env=NAME". */
static int read_mount(const char *value, json_t *secrets, struct error *error) {
    AUTO_FREE char *copy = text_duplicate(value);
    const char *id = NULL;
    const char *variable = NULL;
    bool is_secret = false;
    bool has_more = false;
    for (char *rest = copy, *field; (field = strsep(&rest, ","));) {
        if (text_equal(field, "type=secret"))
            is_secret = true;
        else if (text_after(field, "id="))
            id = text_after(field, "id=");
        else if (text_after(field, "env="))
            variable = text_after(field, "env=");
        else if (!text_equal(field, "required") && !text_equal(field, "required=true"))
            has_more = true;
    }

    if (!is_secret || has_more || !variable || (id && !text_equal(id, variable)))
        return error_set(error, ERROR_INVALID,
                         "RUN --mount=%s is not supported; the only mount that is has the form "
                         "type=secret,id=NAME,env=NAME",
                         value);
    json_array_append_new(secrets, json_string(variable));
    return 0;
}

static json_t *describe_command(const struct instruction *instruction) {
    if (instruction->is_array)
        return json_pack("{s:o}", "argv", json_from_text_list(&instruction->words));

    const char *script = instruction->documents[0].body;
    bool is_script =
        script && instruction->words.count == 1 && !strpbrk(instruction->arguments, ">|");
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
            TRY(read_mount(mount, secrets, error));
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
