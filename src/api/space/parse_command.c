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

static bool get_dimension(const json_t *object, const char *name, uint16_t *ret_value) {
    json_int_t value = json_integer_value(json_object_get(object, name));
    *ret_value = (uint16_t)value;
    return value >= 1 && value <= UINT16_MAX;
}

int space_parse_terminal_size(const json_t *object, const char *field,
                              struct terminal_size *ret_size, struct error *error) {
    if (!get_dimension(object, "cols", &ret_size->columns) ||
        !get_dimension(object, "rows", &ret_size->rows))
        return field_invalid(error, field, "must have \"cols\" and \"rows\", each from 1 to %d",
                             UINT16_MAX);
    return 0;
}

/* What commands and terminals share. `size_field` is the member that gives a terminal's size. */
static int parse_setting(const json_t *body, const char *size_field, struct command *command,
                         struct error *error) {
    TRY(space_parse_environment(body, &command->environment, error));
    TRY(body_get_text(body, "cwd", &command->directory, error));
    TRY(body_get_text(body, "user", &command->user, error));

    json_t *size = NULL;
    if (TRY(body_get_object(body, size_field, &size, error))) {
        TRY(space_parse_terminal_size(size, size_field, &command->terminal, error));
        command->takes_input = true;
    }

    const json_t *timeout = body_member(body, "timeout");
    return timeout ? duration_from_json(timeout, "timeout", &command->timeout, error) : 0;
}

int space_parse_command(const json_t *body, struct command *ret_command, struct error *error) {
    AUTO(command_clear) struct command command = {0};
    TRY(parse_arguments(body, &command.arguments, error));
    TRY(body_get_boolean(body, "stdin", &command.takes_input, error));
    TRY(parse_setting(body, "pty", &command, error));

    *ret_command = TAKE_STRUCT(command);
    return 0;
}

int space_parse_terminal(const json_t *body, struct command *ret_command, struct error *error) {
    AUTO(command_clear) struct command command = {.takes_input = true, .terminal = {80, 24}};
    if (body_member(body, "command"))
        TRY(parse_arguments(body, &command.arguments, error));
    if (command.arguments.count == 0)
        text_list_add(&command.arguments, "/bin/sh");
    TRY(parse_setting(body, "size", &command, error));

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
