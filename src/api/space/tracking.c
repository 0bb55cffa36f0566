/* Handlers for change tracking. */
#include "control/tracking.h"

#include <inttypes.h>

#include "api/call.h"
#include "api/cursor.h"
#include "api/space/file_kinds.h"
#include "api/space/render_path.h"
#include "api/space/render_values.h"
#include "api/space/routes.h"
#include "base/text.h"
#include "model/field.h"
#include "model/timestamp.h"

#define WINDOW_SECONDS_MAX UINT32_MAX

typedef int list_adder(struct text_list *list, const char *text, const char *field,
                       struct error *error);

static int parse_list(const json_t *body, const char *name, list_adder *add, struct text_list *list,
                      struct error *error) {
    const json_t *array = body_member(body, name);
    if (array && !json_is_array(array))
        return field_wrong_shape(error, name, "must be an array of strings");

    for (size_t i = 0; i < json_array_size(array); i++) {
        AUTO_FREE char *field = text_format("%s[%zu]", name, i);
        TRY(body_check_text(json_array_get(array, i), field, error));
        TRY(add(list, json_string_value(json_array_get(array, i)), field, error));
    }
    return 0;
}

/* Returns whether it is to be enabled. */
static int parse_tracking(struct api_call *call, struct tracking *tracking, struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    bool enabled = true;
    bool use_default_excludes = true;
    TRY(api_call_parse_optional_body(call, &body, error));
    TRY(body_get_boolean(body, "enabled", &enabled, error));
    TRY(body_get_boolean(body, "use_default_excludes", &use_default_excludes, error));

    TRY(parse_list(body, "roots", tracking_add_root, &tracking->roots, error));
    TRY(parse_list(body, "include_globs", tracking_add_glob, &tracking->includes, error));
    TRY(parse_list(body, "exclude_globs", tracking_add_glob, &tracking->excludes, error));
    if (use_default_excludes)
        tracking_add_default_excludes(tracking);
    return enabled;
}

static int set_tracking(struct api_call *call, const struct tracking *tracking,
                        struct error *error) {
    struct sandbox_id id;
    AUTO(call_close) struct call answer = CALL_ON(-1);
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(control_track_changes(call->control, &id, tracking, &answer, error));

    const struct wire_changes *state = &answer.reply.changes;
    return api_reply(call, 200,
                     json_pack("{s:b, s:o}", "monitoring_enabled", (int)state->enabled,
                               "observed_since", render_time((int64_t)state->observed_since)),
                     error);
}

int space_enable_tracking(struct api_call *call, struct error *error) {
    AUTO(tracking_clear) struct tracking tracking = {0};
    bool enabled = TRY(parse_tracking(call, &tracking, error));
    return set_tracking(call, enabled ? &tracking : NULL, error);
}

int space_disable_tracking(struct api_call *call, struct error *error) {
    return set_tracking(call, NULL, error);
}

static char *make_cursor(const struct api_call *call, const char *collection,
                         const struct change_cursor *cursor) {
    AUTO_FREE char *position = text_format("%" PRIu64 " %" PRIu64 " %" PRIu64, cursor->epoch,
                                           cursor->number, cursor->generation);
    return cursor_make(control_cursor_key(call->control), collection, position);
}

/* Only make_cursor() can have signed it. */
static int open_cursor(const struct api_call *call, const char *collection, const char *text,
                       struct change_cursor *ret_cursor, struct error *error) {
    AUTO_FREE char *position = NULL;
    TRY(cursor_open(control_cursor_key(call->control), collection, text, &position, error));

    char *rest = position;
    ret_cursor->epoch = strtoull(rest, &rest, 10);
    ret_cursor->number = strtoull(rest, &rest, 10);
    ret_cursor->generation = strtoull(rest, &rest, 10);
    return 0;
}

static int parse_start(struct api_call *call, const char *collection, int64_t *ret_since,
                       struct change_cursor *ret_cursor, struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *since = NULL;
    AUTO_FREE char *cursor = NULL;
    int64_t window = 0;
    TRY(api_call_parse_optional_body(call, &body, error));
    int given = TRY(body_get_integer(body, "window_seconds", &window, error));
    given += TRY(body_get_text(body, "since", &since, error));
    given += TRY(body_get_text(body, "cursor", &cursor, error));
    if (given != 1)
        return error_set(error, ERROR_INVALID, "give one of window_seconds, since and cursor");

    if (cursor)
        return open_cursor(call, collection, cursor, ret_cursor, error);
    if (since)
        return timestamp_parse(since, "since", ret_since, error);
    if (window < 1 || window > WINDOW_SECONDS_MAX)
        return field_invalid(error, "window_seconds", "must be from 1 to %u", WINDOW_SECONDS_MAX);
    *ret_since = clock_wall() - window * SECOND;
    return 0;
}

static json_t *render_change(const struct wire_changes *all, const struct wire_change *change) {
    json_t *kinds = json_array();
    for (unsigned kind = 0; kind < FILE_EVENT_KINDS; kind++)
        if (change->kinds & (1U << kind))
            json_array_append_new(kinds, json_string(file_event_kind_name(kind)));

    const char *path = *change->name ? change->name : ".";
    /* clang-format off */
    return json_pack("{s:o, s:o*, s:o, s:s, s:o}",
        "path",             render_path(path),
        "path_base64",      render_path_base64(path),
        "root",             render_path(all->roots.items[change->root]),
        "last_modified_at", timestamp_format((int64_t)change->at).text,
        "kinds",            kinds);
    /* clang-format on */
}

static json_t *render_changes(const struct wire_changes *changes, const char *cursor) {
    json_t *files = json_array();
    for (size_t i = 0; i < changes->changes.count; i++)
        json_array_append_new(files, render_change(changes, &changes->changes.items[i]));

    /* clang-format off */
    return json_pack("{s:o, s:o, s:o, s:s, s:b, s:b}",
        "files",              files,
        "observed_since",     render_time((int64_t)changes->observed_since),
        "retained_since",     render_time((int64_t)changes->retained_since),
        "cursor",             cursor,
        "monitoring_enabled", (int)changes->enabled,
        "overflowed",         (int)changes->overflowed);
    /* clang-format on */
}

int space_list_modified(struct api_call *call, struct error *error) {
    struct sandbox_id id;
    int64_t since = 0;
    struct change_cursor cursor = {0};
    TRY(sandbox_id_parse(api_call_parameter(call, 0), &id, error));
    AUTO_FREE char *collection = text_format("sandboxes/%s/changes", id.text);
    TRY(parse_start(call, collection, &since, &cursor, error));

    AUTO(call_close) struct call answer = CALL_ON(-1);
    TRY(control_list_changes(call->control, &id, since, &cursor, &answer, error));
    AUTO_FREE char *next = make_cursor(call, collection, &cursor);
    return api_reply(call, 200, render_changes(&answer.reply.changes, next), error);
}
