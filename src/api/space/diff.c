/* The handler for a sandbox's diff. */
#include "control/diff.h"

#include "api/call.h"
#include "api/page.h"
#include "api/space/routes.h"
#include "base/crypto.h"
#include "base/text.h"
#include "model/field.h"

#define UTF8_CHARACTER_MAX 4
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static const char *const change_names[] = {
    [CHANGE_ADDED] = "added",
    [CHANGE_CHANGED] = "changed",
    [CHANGE_REMOVED] = "removed",
};

static const char *const type_names[] = {
    [FILE_TYPE_REGULAR] = "file",
    [FILE_TYPE_DIRECTORY] = "directory",
    [FILE_TYPE_SYMLINK] = "symlink",
    [FILE_TYPE_OTHER] = "other",
};

/* 0 if the text does not start with a character. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= strnlen(text, UTF8_CHARACTER_MAX); length++)
        if (utf8_is_valid(text, length))
            return length;
    return 0;
}

static void append_as_utf8(struct buffer *target, const char *path) {
    while (*path) {
        size_t length = character_length(path);
        if (length > 0)
            buffer_append(target, path, length);
        else
            buffer_append_text(target, REPLACEMENT_CHARACTER);
        path += MAX(length, 1);
    }
}

static json_t *render_difference(const struct difference *difference) {
    const char *path = difference->path;
    bool is_text = utf8_is_valid(path, strlen(path));
    AUTO(buffer_clear) struct buffer shown = BUFFER_WITH_LIMIT(4 * (size_t)WIRE_DIFF_PATH_MAX);
    AUTO(buffer_clear) struct buffer exact = BUFFER_WITH_LIMIT(2 * (size_t)WIRE_DIFF_PATH_MAX);
    if (!is_text) {
        append_as_utf8(&shown, path);
        base64_encode(&exact, path, strlen(path));
    }

    /* clang-format off */
    return json_pack("{s:s, s:s*, s:s, s:s, s:I, s:o*}",
        "path", is_text ? path : buffer_text(&shown),
        "path_base64", is_text ? NULL : buffer_text(&exact),
        "change", change_names[difference->change],
        "file_type", type_names[difference->file.type],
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
