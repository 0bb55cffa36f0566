#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/client/remote_stream.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

#define COLLECTION "lifecycle-events"

static const struct column columns[] = {
    {.heading = "TIME", .path = "created_at"},
    {.heading = "OPERATION", .path = "event.kind", .width = 18},
    {.heading = "STATE", .path = "event.state", .width = 9},
    {.heading = "CAUSE", .path = "event.cause", .width = 8},
    {.heading = "SANDBOX", .path = "event.sandbox_state", .width = 10},
    {.heading = "MESSAGE", .path = "event.message"},
    {0},
};

struct history {
    const struct settings *settings;
    struct table table;
    bool has_ended;
};

static int print_event(void *context, const char *type, const json_t *event, struct error *error) {
    (void)type;
    struct history *history = context;
    const char *state = remote_text(json_object_get(event, "event"), "sandbox_state");
    history->has_ended |= text_equal(state, "deleted");
    return output_next(history->settings, &history->table, event, error);
}

static int follow(struct remote *remote, const struct sandbox_id *id, struct history *history,
                  struct error *error) {
    AUTO_FREE char *url =
        text_format("%s/v1/sandboxes/%s/" COLLECTION, remote->endpoints.api, id->text);
    struct remote_stream stream = {.deliver = print_event, .context = history};

    for (struct retry retry = {0};;) {
        int result = remote_stream_read(remote, &stream, url, remote->token, error);
        if (history->has_ended)
            return 0;
        if (result >= 0)
            error_fill(error, ERROR_DISCONNECTED, 0, "the stream of events has ended");

        if (stream.was_working)
            retry = (struct retry){0};
        TRY(remote_pause_before_retry(remote, &retry, stream.retry_after, error));
    }
}

static int request_events(struct invocation *invocation, struct error *error) {
    struct sandbox_id id;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));

    struct history history = {
        .settings = invocation->settings,
        .table = {.columns = columns, .stream = stdout},
    };
    if (invocation->settings->follow)
        return follow(&invocation->remote, &id, &history, error);

    json_auto_t *events = NULL;
    TRY(remote_list_of(&invocation->remote, &id, COLLECTION, &events, error));
    output_series(invocation->settings, &history.table, events);
    return EXIT_SUCCESS;
}

const struct verb event_verbs[] = {
    {
        .name = "events",
        .operands = "SANDBOX",
        .summary = "Show what has happened to a sandbox, and why",
        .notes = "--follow ends when the sandbox is deleted. --json prints an object to a line.\n",
        .example = "berth events build --follow",
        .groups = SETTINGS_FOLLOW | SETTINGS_JSON,
        .request = request_events,
    },
    {0},
};
