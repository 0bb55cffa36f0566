#include "base/log.h"
#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

static const struct column columns[] = {
    {.heading = "CHANGE", .path = "change"},
    {.heading = "TYPE", .path = "file_type"},
    {.heading = "SIZE", .path = "size_bytes", .format = cell_bytes},
    {.heading = "PATH", .path = "path"},
    {0},
};

static void warn_of_omissions(const json_t *differences) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(differences); i++)
        count += json_is_true(json_object_get(json_array_get(differences, i), "truncated"));
    if (count > 0)
        log_warning("%zu of these folders hold more than is listed; --json marks them as truncated",
                    count);
}

static int request_diff(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct sandbox_id id;
    AUTO_FREE char *from = NULL;
    TRY(names_find_sandbox(remote, invocation->operands[0], &id, error));
    TRY(names_complete_snapshot(remote, invocation->settings->from ?: "template", &from, error));

    AUTO_FREE char *escaped = remote_escape(from);
    AUTO_FREE char *collection = text_format("diff?from=%s", escaped);
    json_auto_t *differences = NULL;
    TRY(remote_list_of(remote, &id, collection, &differences, error));

    output_list(invocation->settings, columns, differences);
    warn_of_omissions(differences);
    return EXIT_SUCCESS;
}

const struct verb diff_verbs[] = {
    {
        .name = "diff",
        .operands = "SANDBOX",
        .summary = "List the files that a sandbox has added, changed and removed",
        .example = "berth diff build --from before-upgrade",
        .groups = SETTINGS_DIFF | SETTINGS_JSON,
        .request = request_diff,
    },
    {0},
};
