#include "cli/mcp/tools.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/field.h"

/* Enough for the boot that a size's first use needs, behind a queue. */
#define CALL_PATIENCE (10 * MINUTE)

static const struct mcp_tool *const files[] = {mcp_sandbox_tools, mcp_command_tools,
                                               mcp_file_tools};

const struct mcp_tool *mcp_tool_find(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct mcp_tool *tool = files[i]; tool->name; tool++)
            if (text_equal(name, tool->name))
                return tool;
    return NULL;
}

static json_t *describe_type(const struct mcp_parameter *parameter) {
    switch (parameter->kind) {
    case MCP_INTEGER:
        return json_pack("{s:s, s:I, s:I}", "type", "integer", "minimum",
                         (json_int_t)parameter->least, "maximum", (json_int_t)parameter->most);
    case MCP_SWITCH:
        return json_pack("{s:s}", "type", "boolean");
    case MCP_ENCODING:
        return json_pack("{s:s, s:[s, s]}", "type", "string", "enum", "utf-8", "base64");
    default:
        return json_pack("{s:s}", "type", "string");
    }
}

static json_t *describe_tool(const struct mcp_tool *tool) {
    json_t *properties = json_object();
    json_t *required = json_array();
    for (const struct mcp_parameter *each = tool->parameters; each->name; each++) {
        json_t *property = describe_type(each);
        json_object_set_new(property, "description", json_string(each->description));
        json_object_set_new(properties, each->name, property);
        if (each->required)
            json_array_append_new(required, json_string(each->name));
    }

    /* clang-format off */
    return json_pack("{s:s, s:s, s:{s:s, s:o, s:o, s:b}, s:{s:b, s:b, s:b}}",
        "name",        tool->name,
        "description", tool->description,
        "inputSchema",
            "type",                 "object",
            "properties",           properties,
            "required",             required,
            "additionalProperties", false,
        "annotations",
            "readOnlyHint",    tool->effect == MCP_READS,
            "destructiveHint", tool->effect == MCP_DESTROYS,
            "openWorldHint",   tool->may_reach_network);
    /* clang-format on */
}

json_t *mcp_tools_describe(void) {
    json_t *tools = json_array();
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        for (const struct mcp_tool *tool = files[i]; tool->name; tool++)
            json_array_append_new(tools, describe_tool(tool));
    return tools;
}

/* To JSON Schema, 5.0 is an integer too. */
static int check_integer(const struct mcp_parameter *parameter, const json_t *value,
                         struct error *error) {
    double number = json_number_value(value);
    if (!json_is_number(value) || number < (double)parameter->least ||
        number > (double)parameter->most || number != (double)(int64_t)number)
        return field_invalid(error, parameter->name,
                             "must be an integer from %" PRId64 " to %" PRId64, parameter->least,
                             parameter->most);
    return 0;
}

static int check_text(const struct mcp_parameter *parameter, const json_t *value,
                      struct mcp_call *call, struct error *error) {
    const char *text = json_string_value(value);
    if (!text)
        return field_invalid(error, parameter->name, "must be a string");
    if (parameter->kind != MCP_DATA && strlen(text) != json_string_length(value))
        return field_invalid(error, parameter->name, "must not have a NUL");
    if (parameter->kind == MCP_ENCODING && !text_equal(text, "utf-8") &&
        !text_equal(text, "base64"))
        return field_invalid(error, parameter->name, "must be \"utf-8\" or \"base64\"");

    struct holding holding;
    if (parameter->kind == MCP_SNAPSHOT)
        TRY(holdings_find(call->session->holdings, HOLDING_SNAPSHOT, text, &holding, error));
    if (parameter->kind == MCP_SANDBOX) {
        TRY(holdings_find(call->session->holdings, HOLDING_SANDBOX, text, &holding, error));
        call->sandbox = holding.sandbox;
    }
    return 0;
}

static int check_argument(const struct mcp_parameter *parameter, struct mcp_call *call,
                          struct error *error) {
    const json_t *value = json_object_get(call->arguments, parameter->name);
    if (!value || json_is_null(value))
        return parameter->required ? field_invalid(error, parameter->name, "is required") : 0;

    if (parameter->kind == MCP_INTEGER)
        return check_integer(parameter, value, error);
    if (parameter->kind != MCP_SWITCH)
        return check_text(parameter, value, call, error);
    return json_is_boolean(value) ? 0
                                  : field_invalid(error, parameter->name, "must be true or false");
}

static bool has_parameter(const struct mcp_tool *tool, const char *name) {
    for (const struct mcp_parameter *each = tool->parameters; each->name; each++)
        if (text_equal(name, each->name))
            return true;
    return false;
}

int mcp_tool_check(const struct mcp_tool *tool, struct mcp_call *call, struct error *error) {
    for (void *member = json_object_iter(call->arguments); member;
         member = json_object_iter_next(call->arguments, member))
        if (!has_parameter(tool, json_object_iter_key(member)))
            return error_set(error, ERROR_INVALID, "%s has no argument \"%.64s\"", tool->name,
                             json_object_iter_key(member));

    for (const struct mcp_parameter *each = tool->parameters; each->name; each++)
        TRY(check_argument(each, call, error));
    return 0;
}

int64_t mcp_call_patience(const struct mcp_call *call) {
    return CALL_PATIENCE * deadline_scale() + mcp_integer(call, MCP_TIMEOUT_PARAMETER, 0) * SECOND;
}

const char *mcp_text(const struct mcp_call *call, const char *name, const char *fallback) {
    return json_string_value(json_object_get(call->arguments, name)) ?: fallback;
}

int64_t mcp_integer(const struct mcp_call *call, const char *name, int64_t fallback) {
    const json_t *value = json_object_get(call->arguments, name);
    return json_is_number(value) ? (int64_t)json_number_value(value) : fallback;
}

json_t *mcp_text_block(const char *text) {
    return json_pack("{s:s, s:s}", "type", "text", "text", text);
}

void mcp_say(struct mcp_call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_format_list(format, arguments);
    va_end(arguments);
    json_array_append_new(call->content, mcp_text_block(text));
}

void mcp_show(struct mcp_call *call, const struct buffer *text) {
    json_array_append_new(call->content, json_pack("{s:s, s:s%}", "type", "text", "text",
                                                   buffer_text(text), text->length));
}
