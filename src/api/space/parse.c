#include "api/space/parse.h"

#include "api/json.h"
#include "base/text.h"
#include "model/duration.h"
#include "model/environment.h"
#include "model/field.h"
#include "model/metadata.h"

static const char *const unserved_sandbox_fields[] = {
    "idle_timeout",   "idle_action",   "auto_lifecycle",
    "network_policy", "volume_mounts", "snapshot_id",
};
static const char *const unserved_command_fields[] = {"pty"};

/* Clients name Firecracker by habit, so the name chooses nothing: the operator does. */
static const char *const runtime_names[] = {"firecracker", "fc", "qemu"};

static const char *const resource_names[] = {"vcpu", "memory_mib", "disk_mib"};

static int refuse_unserved(const json_t *body, const char *const *fields, size_t count,
                           struct error *error) {
    for (size_t i = 0; i < count; i++)
        if (body_member(body, fields[i]))
            return field_invalid(error, fields[i], "is not supported by this server; leave it out");
    return 0;
}

static int check_runtime(const json_t *body, struct error *error) {
    AUTO_FREE char *name = NULL;
    if (!TRY(body_get_text(body, "runtime", &name, error)))
        return 0;

    for (size_t i = 0; i < ARRAY_SIZE(runtime_names); i++)
        if (text_equal(name, runtime_names[i]))
            return 0;
    return field_invalid(error, "runtime", "\"%.64s\" is not available; use \"fc\" or leave it out",
                         name);
}

/* Values are often secret, so no error quotes one. */
static int parse_environment(const json_t *body, struct text_list *environment,
                             struct error *error) {
    json_t *object = NULL;
    if (!TRY(body_get_object(body, "env", &object, error)))
        return 0;

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        if (!json_is_string(value))
            return field_wrong_shape(error, "env", "must have a string for \"%.128s\"", name);
        TRY(body_check_text(value, "env", error));
        TRY(environment_add(environment, name, json_string_value(value), error));
    }
    return 0;
}

static int parse_resources(const json_t *body, struct resources *resources, struct error *error) {
    json_t *object = NULL;
    if (!TRY(body_get_object(body, "resources", &object, error)))
        return 0;

    for (size_t i = 0; i < ARRAY_SIZE(resource_names); i++) {
        AUTO_FREE char *field = text_format("resources.%s", resource_names[i]);
        int64_t value = 0;
        if (TRY(body_get_integer(object, field, &value, error)))
            TRY(resources_set(resources, resource_names[i], value, error));
    }
    return 0;
}

int space_parse_sandbox_request(const json_t *body, struct sandbox_request *ret_request,
                                struct error *error) {
    AUTO(sandbox_request_clear) struct sandbox_request request = {0};
    TRY(refuse_unserved(body, unserved_sandbox_fields, ARRAY_SIZE(unserved_sandbox_fields), error));

    if (!TRY(body_get_text(body, "template", &request.template, error)))
        return field_wrong_shape(error, "template", "is required, such as \"seed:latest\"");
    TRY(check_runtime(body, error));
    TRY(body_get_text(body, "name", &request.name, error));
    TRY(parse_environment(body, &request.environment, error));
    TRY(parse_resources(body, &request.resources, error));

    json_t *metadata = body_member(body, "metadata");
    if (metadata)
        TRY(metadata_from_json(metadata, &request.metadata, error));

    *ret_request = TAKE_STRUCT(request);
    return 0;
}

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
    TRY(refuse_unserved(body, unserved_command_fields, ARRAY_SIZE(unserved_command_fields), error));

    TRY(parse_arguments(body, &command.arguments, error));
    TRY(parse_environment(body, &command.environment, error));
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
