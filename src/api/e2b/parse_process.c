#include "api/e2b/parse_process.h"

#include <signal.h>

#include "api/e2b/errors.h"
#include "api/e2b/fields.h"
#include "api/e2b/rpc.h"
#include "base/text.h"
#include "control/process_details.h"
#include "model/environment.h"
#include "model/field.h"

void e2b_start_clear(struct e2b_start *start) {
    command_clear(&start->command);
    free(TAKE_POINTER(start->tag));
}

static int require_object(const json_t *parent, const char *field, const char *const *known,
                          json_t **ret_object, struct error *error) {
    if (!TRY(body_get_object(parent, field, ret_object, error)))
        return field_wrong_shape(error, field, "is missing");

    AUTO_FREE char *path = text_format("%s.", field);
    return e2b_check_members(*ret_object, path, known, error);
}

static int parse_arguments(const json_t *config, struct text_list *arguments, struct error *error) {
    AUTO_FREE char *program = NULL;
    if (!TRY(body_get_text(config, "process.cmd", &program, error)) || !*program)
        return field_invalid(error, "process.cmd", "must name a program");
    text_list_add(arguments, program);

    const json_t *array = body_member(config, "args");
    if (array && !json_is_array(array))
        return field_wrong_shape(error, "process.args", "must be an array of strings");
    for (size_t i = 0; i < json_array_size(array); i++) {
        AUTO_FREE char *field = text_format("process.args[%zu]", i);
        TRY(body_check_text(json_array_get(array, i), field, error));
        text_list_add(arguments, json_string_value(json_array_get(array, i)));
    }
    return 0;
}

/* Values are often secret, so no error quotes one. */
static int parse_variables(const json_t *config, struct text_list *variables, struct error *error) {
    json_t *object = NULL;
    if (!TRY(body_get_object(config, "process.envs", &object, error)))
        return 0;

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        AUTO_FREE char *field = text_format("process.envs.%.128s", name);
        TRY(body_check_text(value, field, error));
        TRY(environment_add(variables, name, json_string_value(value), error));
    }
    return 0;
}

static int parse_directory(const json_t *config, struct e2b_start *start, struct error *error) {
    AUTO_FREE char *given = NULL;
    if (!TRY(body_get_text(config, "process.cwd", &given, error)) || !*given)
        return 0;

    const char *path = given;
    if (path[0] == '~' && path[1] && path[1] != '/')
        return e2b_refuse(error, "\"~NAME\" in a cwd; give that home's path");
    if (path[0] == '~')
        path += 1 + strspn(path + 1, "/");

    start->from_home = true;
    start->command.directory = *path ? text_duplicate(path) : NULL;
    return 0;
}

int e2b_parse_start(const json_t *message, struct e2b_start *start, struct error *error) {
    struct command *command = &start->command;
    json_t *config = NULL;
    TRY(e2b_check_members(message, "", E2B_NAMES("process", "pty", "tag", "stdin"), error));
    TRY(require_object(message, "process", E2B_NAMES("cmd", "args", "envs", "cwd"), &config,
                       error));
    TRY(parse_arguments(config, &command->arguments, error));
    TRY(parse_variables(config, &command->environment, error));
    TRY(parse_directory(config, start, error));
    TRY(body_get_text(message, "tag", &start->tag, error));

    command->takes_input = true;
    TRY(body_get_boolean(message, "stdin", &command->takes_input, error));
    if (!body_member(message, "pty"))
        return 0;

    /* "stdin" is about a pipe, which a process with a terminal never has. */
    command->takes_input = true;
    return e2b_parse_terminal(message, &command->terminal, error);
}

int e2b_parse_process_call(struct api_call *call, const char *const *known, json_t **ret_message,
                           struct error *error) {
    TRY(rpc_check_headers(call->request, error));
    TRY(api_call_parse_body(call, ret_message, error));
    return e2b_check_members(*ret_message, "", known, error);
}

static int get_dimension(const json_t *size, const char *field, uint16_t *ret_value,
                         struct error *error) {
    int64_t value = 0;
    TRY(body_get_integer(size, field, &value, error));
    if (value < 1 || value > UINT16_MAX)
        return field_invalid(error, field, "must be from 1 to %d", UINT16_MAX);
    *ret_value = (uint16_t)value;
    return 0;
}

int e2b_parse_terminal(const json_t *message, struct terminal_size *ret_size, struct error *error) {
    json_t *terminal = NULL;
    json_t *size = NULL;
    TRY(require_object(message, "pty", E2B_NAMES("size"), &terminal, error));
    TRY(require_object(terminal, "pty.size", E2B_NAMES("cols", "rows"), &size, error));
    TRY(get_dimension(size, "pty.size.cols", &ret_size->columns, error));
    return get_dimension(size, "pty.size.rows", &ret_size->rows, error);
}

/* Protobuf's JSON has an enum's value by name or by number. */
int e2b_parse_signal(const json_t *message, int *ret_signal, struct error *error) {
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"SIGNAL_SIGKILL", SIGKILL}, {"SIGNAL_SIGTERM", SIGTERM}};

    const json_t *value = body_member(message, "signal");
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
        *ret_signal = signals[i].number;
        if (text_equal(json_string_value(value) ?: "", signals[i].name) ||
            json_integer_value(value) == signals[i].number)
            return 0;
    }
    return field_invalid(error, "signal", "must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
}

int e2b_parse_input(const json_t *message, struct buffer *bytes, bool *ret_for_terminal,
                    struct error *error) {
    json_t *input = NULL;
    TRY(require_object(message, "input", E2B_NAMES("stdin", "pty"), &input, error));
    const json_t *for_pipe = body_member(input, "stdin");
    const json_t *for_terminal = body_member(input, "pty");
    if (!for_pipe == !for_terminal)
        return field_invalid(error, "input", "must have either \"stdin\" or \"pty\"");

    const json_t *text = for_pipe ?: for_terminal;
    *ret_for_terminal = for_terminal != NULL;
    if (!json_is_string(text) ||
        !base64_decode(bytes, json_string_value(text), json_string_length(text)))
        return field_invalid(error, "input", "must be in base64, with padding");
    return 0;
}

int e2b_find_process(struct api_call *call, const json_t *message, struct call *answer,
                     struct error *error) {
    json_t *selector = NULL;
    int64_t pid = 0;
    AUTO_FREE char *tag = NULL;
    TRY(require_object(message, "process", E2B_NAMES("pid", "tag"), &selector, error));
    int has_pid = TRY(body_get_integer(selector, "process.pid", &pid, error));
    int has_tag = TRY(body_get_text(selector, "process.tag", &tag, error));
    if (has_pid == has_tag)
        return field_invalid(error, "process", "must have either \"pid\" or \"tag\"");
    if (pid < 0 || pid > UINT32_MAX)
        return field_invalid(error, "process.pid", "must be from 0 to %u", UINT32_MAX);

    return control_find_process(call->control, &call->sandbox, (uint32_t)pid, tag, answer, error);
}

int e2b_find_running_process(struct api_call *call, const json_t *message, struct call *answer,
                             struct error *error) {
    TRY(e2b_find_process(call, message, answer, error));
    const struct wire_process *process = &answer->reply.details.process;
    if (process->status.state != PROCESS_RUNNING)
        return error_set(error, ERROR_NOT_FOUND, "the command with the pid %u has ended",
                         (unsigned)process->pid);
    return 0;
}
