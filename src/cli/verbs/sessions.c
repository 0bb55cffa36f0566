#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static const struct column columns[] = {
    {.heading = "SESSION", .path = "id"},
    {.heading = "KIND", .path = "kind"},
    {.heading = "STATE", .path = "state"},
    {.heading = "PORT", .path = "target_port"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {.heading = "PATH", .path = "target_path"},
    {0},
};

static int check_kind(const struct settings *settings, struct error *error) {
    enum session_kind kind;
    if (settings->session_kind && !session_kind_parse(settings->session_kind, &kind))
        return error_set(error, ERROR_INVALID, "there is no kind of session \"%s\"",
                         settings->session_kind);
    return 0;
}

static bool has_ended(const json_t *session) {
    enum session_state state;
    return session_state_parse(remote_text(session, "state"), &state) &&
           (state == SESSION_CLOSED || state == SESSION_REVOKED || state == SESSION_FAILED);
}

static int request_list(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    struct sandbox_id id;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));

    AUTO_FREE char *collection = text_format("sessions?kind=%s", settings->session_kind ?: "");
    json_auto_t *sessions = NULL;
    TRY(remote_list_of(&invocation->remote, &id, collection, &sessions, error));

    json_auto_t *shown = json_array();
    for (size_t i = 0; i < json_array_size(sessions); i++)
        if (settings->ended || !has_ended(json_array_get(sessions, i)))
            json_array_append(shown, json_array_get(sessions, i));
    output_list(settings, columns, shown);
    return EXIT_SUCCESS;
}

static int revoke_one(struct remote *remote, const struct sandbox_id *sandbox, const char *name,
                      struct error *error) {
    struct session_id id;
    TRY(names_find_session(remote, sandbox, name, &id, error));

    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/sessions/%s", sandbox->text, id.text);
    return remote_send(remote, "DELETE", path, NULL, NULL, error);
}

static int request_revoke(struct invocation *invocation, struct error *error) {
    struct sandbox_id sandbox;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &sandbox, error));

    int status = EXIT_SUCCESS;
    for (char *const *name = invocation->operands + 1; *name; name++)
        if (revoke_one(&invocation->remote, &sandbox, *name, error) < 0)
            invocation_report_one(invocation, error, &status);
    return status;
}

const struct verb session_verbs[] = {
    {
        .name = "session ls",
        .aliases = "sessions",
        .operands = "SANDBOX",
        .summary = "List a sandbox's terminals, commands, watches and port sessions",
        .notes = "\"berth session revoke\" ends them.\n",
        .example = "berth session ls build --kind terminal",
        .groups = SETTINGS_SESSIONS | SETTINGS_JSON | SETTINGS_QUIET,
        .check = check_kind,
        .request = request_list,
    },
    {
        .name = "session revoke",
        .aliases = "session rm|sessions revoke",
        .operands = "SANDBOX SESSION...",
        .summary = "End sessions' connections, and make their tokens useless",
        .notes = "A SESSION is its id or the start of it. A process that has started runs on.\n",
        .example = "berth session revoke build term_019b",
        .request = request_revoke,
    },
    {0},
};
