/* The handler for a sandbox's diff. */
#include "control/diff.h"

#include "api/call.h"
#include "api/page.h"
#include "api/space/render_path.h"
#include "api/space/routes.h"
#include "base/text.h"
#include "model/field.h"

static const char *const change_names[] = {
    [CHANGE_ADDED] = "added",
    [CHANGE_CHANGED] = "changed",
    [CHANGE_REMOVED] = "removed",
};

static json_t *render_difference(const struct difference *difference) {
    /* clang-format off */
    return json_pack("{s:o, s:o*, s:s, s:s, s:I, s:o*}",
        "path", render_path(difference->path),
        "path_base64", render_path_base64(difference->path),
        "change", change_names[difference->change],
        "file_type", file_type_name(difference->file.type),
        "size_bytes", (json_int_t)difference->file.size,
        "truncated", difference->truncated ? json_true() : NULL);
    /* clang-format on */
}

int space_get_diff(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    struct snapshot_id baseline;
    const char *from = url_query_find(&call->query, "from") ?: DIFF_FROM_TEMPLATE;
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    if (!*from)
        return field_invalid(error, "from", "must be a snapshot's id or label, or \"template\"");
    TRY(control_find_baseline(call->control, &id, from, &baseline, error));

    /* By id, so that a label that has moved on since the last page does not mix two lists. */
    AUTO_FREE char *collection = text_format("sandboxes/%s/diff/%s", id.text, baseline.text);
    AUTO(page_clear) struct page page = {0};
    TRY(page_begin(&page, &call->query, control_cursor_key(call->control), collection, error));

    AUTO(diff_page_clear) struct diff_page found = {0};
    TRY(control_diff(call->control, &id, &baseline, page.after ?: "", page.limit, &found, error));

    for (size_t i = 0; i < found.count; i++)
        page_add(&page, render_difference(&found.items[i]), found.items[i].path);
    if (found.reached)
        page_skip_to(&page, found.reached);
    page_end(&page, found.reached != NULL);
    return api_reply_encoded(call, 200, &page.body, error);
}
