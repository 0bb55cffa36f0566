#include "api/space/parse.h"

#include "api/space/parse_shared.h"
#include "base/text.h"
#include "model/duration.h"
#include "model/field.h"

static int parse_arguments(const json_t *body, struct text_list *arguments, struct error *error) {
    const json_t *array = body_member(body, "command");
    if (!json_is_array(array))
        return field_wrong_shape(error, "command",
                                 "must be an array of strings, such as [\"sh\", \"-c\", \"ls\"]");

    for (size_t i = 0; i < json_array_size(array); i++) {
        AUTO_FREE char *field = text_format("command[%zu]", i);
        const json_t *item = json_array_get(array, i);
        TRY(body_check_text(item, field, error));
        text_list_add(arguments, json_string_value(item));
    }
    return 0;
}

int space_parse_command(const json_t *body, struct command *ret_command, struct error *error) {
    AUTO(command_clear) struct command command = {0};
    TRY(space_refuse_unserved(body, "pty", error));

    TRY(parse_arguments(body, &command.arguments, error));
    TRY(space_parse_environment(body, &command.environment, error));
    TRY(body_get_text(body, "cwd", &command.directory, error));
    TRY(body_get_text(body, "user", &command.user, error));

    /* A process that is read as an event stream has its input at end of file either way. */
    bool wants_input = false;
    TRY(body_get_boolean(body, "stdin", &wants_input, error));

    const json_t *timeout = body_member(body, "timeout");
    if (timeout)
        TRY(duration_from_json(timeout, "timeout", &command.timeout, error));

    *ret_command = TAKE_STRUCT(command);
    return 0;
}

int space_parse_signal(const struct buffer *body, int64_t *ret_signal, struct error *error) {
    AUTO(json_decref) json_t *object = NULL;
    if (body_parse(body, &object, error) == -ERROR_INVALID)
        return -ERROR_INVALID;

    if (body_get_integer(object, "signal", ret_signal, NULL) <= 0)
        return field_invalid(error, "signal", "must be given as a number, as in {\"signal\": 15}");
    return 0;
}
