#include "api/space/render.h"

#include "api/space/errors.h"
#include "api/space/render_values.h"
#include "base/text.h"

char *space_operation_kind_name(enum operation_kind kind) {
    const char *verb = operation_kind_verb(kind);
    size_t first_word = strcspn(verb, "_");
    return text_format("%.*s_sandbox%s", (int)first_word, verb, verb + first_word);
}

static json_t *render_fork_result(const struct operation *operation) {
    json_auto_t *children = json_array();
    for (unsigned i = 0; i < operation->count; i++) {
        struct sandbox_id child = operation_child(operation, i);
        if (json_array_append_new(children, json_pack("{s:s}", "sandbox_id", child.text)) < 0)
            return NULL;
    }
    return json_pack("{s:s, s:O}", "type", "fork", "results", children);
}

static json_t *render_result(const struct operation *operation) {
    enum operation_kind kind = operation->kind;
    if (kind == OPERATION_FORK)
        return render_fork_result(operation);
    if (kind == OPERATION_SNAPSHOT)
        return json_pack("{s:s, s:s}", "type", "snapshot", "snapshot_id", operation->snapshot.text);

    bool has_action = kind != OPERATION_CREATE && kind != OPERATION_UPDATE;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s?, s:{s:b}}",
        "type",                "sandbox",
        "sandbox_id",          operation->sandbox.text,
        "state",               sandbox_state_name(operation->outcome),
        "action",              has_action ? operation_kind_verb(kind) : NULL,
        "controller_response", "already_completed", operation->already_completed);
    /* clang-format on */
}

static json_t *render_terminal_error(const struct operation *operation, const char *kind) {
    const struct error *failure = &operation->failure;
    json_t *object = json_pack("{s:s, s:s, s:s}", "operation_id", operation->id.text, "kind", kind,
                               "message", failure->message);

    for (size_t i = 0; i < failure->detail_count; i++)
        if (!json_object_get(object, failure->details[i].key))
            json_object_set_new(object, failure->details[i].key,
                                json_string(failure->details[i].value));
    return object;
}

static const char *terminal_error_code(const struct operation *operation) {
    if (operation->state == OPERATION_FAILED)
        return space_error_form(PLANE_MANAGEMENT, &operation->failure).code;
    return operation->state == OPERATION_EXPIRED ? "operation_failed" : NULL;
}

json_t *space_render_operation(const struct operation *operation) {
    AUTO_FREE char *kind = space_operation_kind_name(operation->kind);
    const char *code = terminal_error_code(operation);
    bool succeeded = operation->state == OPERATION_SUCCEEDED;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:n, s:s?, s:o?, s:o?, s:o, s:o, s:o, s:o}",
        "id",                  operation->id.text,
        "kind",                kind,
        "cause",               operation_cause_name(operation->cause),
        "state",               operation_state_name(operation->state),
        "target_type",         "sandbox",
        "target_id",           operation->sandbox.text,
        "progress_message",
        "terminal_error_code", code,
        "terminal_error",      code ? render_terminal_error(operation, kind) : NULL,
        "result",              succeeded ? render_result(operation) : NULL,
        "created_at",          render_time(operation->created_at),
        "started_at",          render_time(operation->started_at),
        "completed_at",        render_time(operation->completed_at),
        "updated_at",          render_time(operation->updated_at));
    /* clang-format on */
}

json_t *space_render_accepted(const struct operation *operation, bool with_operation) {
    bool makes_snapshot = operation->kind == OPERATION_SNAPSHOT;

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s*, s:o*}",
        "operation_id", operation->id.text,
        "sandbox_id",   operation->sandbox.text,
        "snapshot_id",  makes_snapshot ? operation->snapshot.text : NULL,
        "operation",    with_operation ? space_render_operation(operation) : NULL);
    /* clang-format on */
}

char *space_event_type(const struct operation_event *event) {
    return text_format("operation.%s", operation_event_name(event));
}

json_t *space_render_event(const struct operation_event *event) {
    AUTO_FREE char *kind = space_operation_kind_name(event->kind);
    AUTO_FREE char *type = space_event_type(event);

    /* clang-format off */
    json_t *change = json_pack("{s:s, s:s, s:s, s:s, s:s, s:s?}",
        "kind",          kind,
        "cause",         operation_cause_name(event->cause),
        "state",         operation_state_name(event->state),
        "sandbox_id",    event->sandbox.text,
        "sandbox_state", sandbox_state_name(event->sandbox_state),
        "message",       text_unless_empty(event->message));

    return json_pack("{s:s, s:I, s:I, s:s, s:o, s:o}",
        "operation_id", event->operation.text,
        "sequence",     (json_int_t)event->sequence,
        "position",     (json_int_t)event->position,
        "event_type",   type,
        "event",        change,
        "created_at",   render_time(event->created_at));
    /* clang-format on */
}
