/* What the records that the server itself writes say. */
#include "base/text.h"
#include "control/audit.h"

/* Of one list in a record, counting a byte for the end of each item. */
#define LIST_BYTES_MAX (8 * KIB)

/* Leaves out one that is NULL or empty. */
static void set_text(json_t *event, const char *key, const char *text) {
    if (text && *text)
        json_object_set_new(event, key, json_string(text));
}

/* Takes each item up to its first `stop`. Returns whether they all fitted. */
static bool set_list(json_t *event, const char *key, const struct text_list *list,
                     const char *stop) {
    json_t *array = json_array();
    bool whole = true;
    for (size_t i = 0, room = LIST_BYTES_MAX; whole && i < list->count; i++) {
        const char *item = list->items[i];
        size_t length = strcspn(item, stop);
        whole = length < room;
        if (!whole)
            length = room - utf8_incomplete_tail(item, room);
        if (whole || length > 0)
            json_array_append_new(array, json_stringn(item, length));
        room -= whole ? length + 1 : room;
    }
    json_object_set_new(event, key, array);
    return whole;
}

static void set_environment(json_t *event, const struct text_list *environment) {
    if (environment->count > 0 && !set_list(event, "env_names", environment, "="))
        json_object_set_new(event, "env_count", json_integer((json_int_t)environment->count));
}

/* So that a long command, which a record holds only the start of, can still be recognised. */
static struct digest digest_of_arguments(const struct text_list *arguments) {
    AUTO(buffer_clear) struct buffer all = BUFFER_WITH_LIMIT(SIZE_MAX / 4);
    for (size_t i = 0; i < arguments->count; i++)
        buffer_append(&all, arguments->items[i], strlen(arguments->items[i]) + 1);
    return digest_of(all.data, all.length);
}

static json_t *new_event(const char *action, const char *outcome) {
    return json_pack("{s:s, s:s}", "action", action, "outcome", outcome);
}

int audit_begin(struct audit *audit, const struct sandbox *sandbox, struct error *error) {
    json_t *event = new_event("create", "accepted");
    set_text(event, "template", sandbox->request.template);
    set_text(event, "snapshot_id", sandbox->request.snapshot.text);
    set_text(event, "parent_id", sandbox->parent.text);
    set_environment(event, &sandbox->request.environment);
    return audit_open_trail(audit, &sandbox->id, AUDIT_LIFECYCLE, event, error);
}

int audit_operation(struct audit *audit, const struct operation *operation,
                    const struct sandbox *sandbox, struct error *error) {
    json_t *event =
        new_event(operation_kind_verb(operation->kind), operation_state_name(operation->state));
    set_text(event, "operation_id", operation->id.text);
    set_text(event, "cause", operation_cause_name(operation->cause));
    set_text(event, "snapshot_id", operation->snapshot.text);
    if (operation->state != OPERATION_SUCCEEDED)
        set_text(event, "error", operation->failure.message);
    set_text(event, "state", sandbox_state_name(sandbox->state));
    set_text(event, "reason", sandbox->failure_reason);
    return audit_append(audit, &operation->sandbox, AUDIT_LIFECYCLE, event, error);
}

int audit_command(struct audit *audit, const struct session *session, const struct command *command,
                  struct error *error) {
    json_t *event = new_event("run", "accepted");
    if (!set_list(event, "command", &command->arguments, ""))
        set_text(event, "command_sha256", digest_of_arguments(&command->arguments).text);
    set_text(event, "user", command->user);
    set_text(event, "cwd", command->directory);
    set_environment(event, &command->environment);
    if (command->takes_input)
        set_text(event, "input", session->has_terminal ? "terminal" : "pipe");
    set_text(event, "session_id", session->id.text);
    return audit_append(audit, &session->sandbox, AUDIT_COMMAND, event, error);
}

int audit_session(struct audit *audit, const struct session *session, const char *action,
                  struct error *error) {
    const struct session_target *target = &session->target;
    AUTO_FREE char *port = NULL;
    if (session_kind_has_port(session->kind))
        port = text_format("%s:%u", session_protocol_name(target->protocol), target->port);

    json_t *event = new_event(action, "done");
    set_text(event, "target", port ?: target->path);
    set_text(event, "session_id", session->id.text);
    return audit_append(audit, &session->sandbox, AUDIT_COMMAND, event, error);
}
