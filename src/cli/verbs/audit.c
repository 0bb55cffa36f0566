#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "model/audit_chain.h"

#define SUMMARY_SIZE_MAX MIB

/* The command or the target first, and then the rest of an event as NAME=VALUE. */
static char *cell_event(const json_t *event) {
    json_auto_t *rest = json_copy((json_t *)event);
    AUTO(buffer_clear) struct buffer line = BUFFER_WITH_LIMIT(SUMMARY_SIZE_MAX);
    AUTO_FREE char *command = cell_words(json_object_get(event, "command"));
    buffer_append_format(&line, "%s%s", command, remote_text(event, "target"));

    static const char *const shown[] = {"action", "outcome", "command", "target"};
    for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
        json_object_del(rest, shown[i]);
    if (json_integer_value(json_object_get(rest, "count")) == 1)
        json_object_del(rest, "count");

    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(rest, name, value) {
        AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
        if (text && !text_equal(text, "\"\""))
            buffer_append_format(&line, "%s%s=%s", line.length > 0 ? "  " : "", name, text);
    }
    return text_duplicate(buffer_text(&line));
}

static const struct column columns[] = {
    {.heading = "TIME", .path = "time"},
    {.heading = "KIND", .path = "kind", .width = 10},
    {.heading = "NUMBER", .path = "number"},
    {.heading = "ACTION", .path = "event.action", .width = 10},
    {.heading = "OUTCOME", .path = "event.outcome", .width = 9},
    {.heading = "DETAILS", .path = "event", .format = cell_event},
    {0},
};

struct reading {
    const struct settings *settings;
    struct table table;
    struct audit_verifier verifier;
    struct audit_head head;
    size_t count;
    struct text_list faults;
};

static int read_page(void *context, const json_t *page, struct error *error) {
    struct reading *reading = context;
    if (!audit_head_from_json(json_object_get(page, "head"), &reading->head))
        return error_set(error, ERROR_PROTOCOL, "the server's page has no valid head");

    const json_t *records = json_object_get(page, "data");
    output_series(reading->settings, &reading->table, records);
    for (size_t i = 0; i < json_array_size(records); i++, reading->count++) {
        struct error fault;
        if (audit_verify_record(&reading->verifier, &reading->head, json_array_get(records, i),
                                &fault) < 0)
            text_list_add(&reading->faults, fault.message);
    }
    return 0;
}

static void reading_clear(struct reading *reading) {
    text_list_clear(&reading->faults);
}
DEFINE_AUTO_VALUE(struct reading, reading_clear)

static int give_verdict(const struct reading *reading) {
    for (enum audit_kind kind = 0; kind < AUDIT_KIND_COUNT; kind++)
        if (reading->head.chains[kind].trimmed > 0)
            log_warning("the oldest %" PRId64 " %s records were trimmed, to bound the trail's size",
                        reading->head.chains[kind].trimmed, audit_kind_name(kind));

    for (size_t i = 0; i < reading->faults.count; i++)
        log_error("%s", reading->faults.items[i]);
    if (reading->faults.count > 0)
        return EXIT_FAILURE;

    log_info("verified %zu record%s", reading->count, reading->count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

static int request_audit(struct invocation *invocation, struct error *error) {
    AUTO(reading_clear) struct reading reading = {
        .settings = invocation->settings,
        .table = {.columns = columns, .stream = stdout},
    };
    struct sandbox_id *id = &reading.verifier.sandbox;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], id, error));

    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/audit", id->text);
    TRY(remote_list_pages(&invocation->remote, path, read_page, &reading, error));
    TRY(output_flush(error));

    struct error fault;
    if (audit_verify_end(&reading.verifier, &reading.head, &fault) < 0)
        text_list_add(&reading.faults, fault.message);
    return give_verdict(&reading);
}

const struct verb audit_verbs[] = {
    {
        .name = "audit",
        .operands = "SANDBOX",
        .summary = "Show and verify what a sandbox ran, reached and was refused",
        .notes = "The verdict goes to standard error. If a record was changed or removed, it is\n"
                 "named and the exit status is 1. A deleted sandbox needs its whole id.\n"
                 "--json prints an object to a line.\n",
        .example = "berth audit build",
        .groups = SETTINGS_JSON,
        .request = request_audit,
    },
    {0},
};
