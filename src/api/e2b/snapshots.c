#include "api/e2b/snapshots.h"

#include "api/e2b/address.h"
#include "api/e2b/errors.h"
#include "api/e2b/fields.h"
#include "api/e2b/operations.h"
#include "api/e2b/routes.h"
#include "api/e2b/template_names.h"
#include "base/text.h"
#include "control/search.h"
#include "model/field.h"

#define DEFAULT_TAG "default"
#define COLLECTION "snapshots of E2B"

static char *label_of(const char *name) {
    return text_format("%s%s", name, strchr(name, ':') ? "" : ":" DEFAULT_TAG);
}

static int check_name(const char *label, struct error *error) {
    const char *colon = strchrnul(label, ':');
    AUTO_FREE char *name = text_from_bytes(label, (size_t)(colon - label));
    TRY(template_name_check(name, "name", error));
    return template_tag_check(*colon ? colon + 1 : "", "name", error);
}

/* E2B's form of an id, with or without the tag, or Berth's own. */
static bool parse_id(const char *reference, struct snapshot_id *ret_id) {
    const char *colon = strchrnul(reference, ':');
    AUTO_FREE char *id = text_from_bytes(reference, (size_t)(colon - reference));
    return (!*colon || text_equal(colon + 1, DEFAULT_TAG)) &&
           (id_from_digits("snap_", id, ret_id->text) || snapshot_id_parse(id, ret_id, NULL) >= 0);
}

/* Those that an id or a name stands for. A name without a tag stands for all its tags. */
static int search_named(const struct api_call *call, const char *reference,
                        struct snapshot_search search, size_t limit, struct snapshot_page *ret_page,
                        struct error *error) {
    struct snapshot_id id;
    if (parse_id(reference, &id)) {
        search.id = id;
        return control_search_snapshots(call->control, &search, limit, ret_page, error);
    }

    /* A tilde sorts after all that a tag may have. */
    bool tagged = strchr(reference, ':');
    AUTO_FREE char *from = text_format("%s%s", reference, tagged ? "" : ":");
    AUTO_FREE char *to = text_format("%s%s", reference, tagged ? "" : ":~");
    search.label_from = from;
    search.label_to = to;
    return control_search_snapshots(call->control, &search, limit, ret_page, error);
}

static int find_newest(const struct api_call *call, const char *reference,
                       struct snapshot *ret_snapshot, struct error *error) {
    AUTO(snapshot_page_clear) struct snapshot_page page = {0};
    TRY(search_named(call, reference, (struct snapshot_search){0}, 1, &page, error));
    if (page.count > 0)
        *ret_snapshot = page.items[0];
    return page.count > 0;
}

int e2b_find_snapshot(const struct api_call *call, const char *reference,
                      struct snapshot *ret_snapshot, struct error *error) {
    AUTO_FREE char *label = label_of(reference);
    return find_newest(call, label, ret_snapshot, error);
}

int e2b_delete_snapshots(const struct api_call *call, const char *reference, struct error *error) {
    struct snapshot found;
    struct snapshot deleted;
    bool any = false;
    for (; TRY(find_newest(call, reference, &found, error)); any = true)
        TRY(control_delete_snapshot(call->control, &found.id, &deleted, error));
    return any;
}

/* It has its name only until a newer one takes it. */
static int render(const struct api_call *call, const struct snapshot *snapshot, json_t **ret_value,
                  struct error *error) {
    struct snapshot newest;
    bool named = check_name(snapshot->label, NULL) >= 0 &&
                 TRY(find_newest(call, snapshot->label, &newest, error)) &&
                 text_equal(newest.id.text, snapshot->id.text);
    *ret_value = json_pack("{s:s+, s:[s*]}", "snapshotID", id_digits(snapshot->id.text).text,
                           ":" DEFAULT_TAG, "names", named ? snapshot->label : NULL);
    return 0;
}

static int check_new_name(const struct api_call *call, const char *name, const char *label,
                          struct error *error) {
    struct snapshot_id id;
    TRY(check_name(label, error));
    TRY(error_wrap(snapshot_label_check(label, error), error, "name"));
    AUTO_FREE char *untagged = text_from_bytes(name, strcspn(name, ":"));
    if (parse_id(untagged, &id))
        return field_invalid(error, "name", "could be taken for a snapshot's id");

    AUTO(template_clear) struct template template = {0};
    if (e2b_find_template(call->control, untagged, &template, NULL) >= 0 ||
        text_equal(untagged, E2B_INTERPRETER_TEMPLATE))
        return error_set(error, ERROR_CONFLICT,
                         "\"%s\" is a template, and a snapshot cannot take its name", untagged);
    return 0;
}

int e2b_create_snapshot(struct api_call *call, struct error *error) {
    AUTO(json_decref) json_t *body = NULL;
    AUTO_FREE char *name = NULL;
    bool memory = true;
    TRY(e2b_parse_body(call, E2B_NAMES("name", "memory"), &body, error));
    TRY(body_get_text(body, "name", &name, error));
    TRY(body_get_boolean(body, "memory", &memory, error));
    if (!memory)
        return e2b_refuse(error, "snapshots of the filesystem alone");

    AUTO_FREE char *label = name ? label_of(name) : NULL;
    if (name)
        TRY(check_new_name(call, name, label, error));

    struct sandbox_id id;
    struct operation operation;
    TRY(e2b_id_parse(api_call_parameter(call, 0), &id, error));
    TRY(control_snapshot(call->control, &id, label, NULL, &operation, error));

    /* E2B's API would never show one that failed, which would count against the limit. */
    struct snapshot snapshot;
    int result = e2b_await(call, &operation, error);
    if (result < 0 && operation_has_ended(&operation))
        control_delete_snapshot(call->control, &operation.snapshot, &snapshot, NULL);
    TRY(result);

    json_t *value = NULL;
    TRY(control_get_snapshot(call->control, &operation.snapshot, &snapshot, error));
    TRY(render(call, &snapshot, &value, error));
    return api_reply(call, 201, value, error);
}

int e2b_list_snapshots(struct api_call *call, struct error *error) {
    struct snapshot_search search = {0};
    size_t limit = 0;
    AUTO_FREE char *after = NULL;
    TRY(e2b_check_query(call, E2B_NAMES("sandboxID", "name", "limit", "nextToken"), error));
    TRY(e2b_page_parse(call, COLLECTION, &limit, &after, error));
    text_copy(search.after.text, sizeof search.after.text, after ?: "");

    const char *sandbox = url_query_find(&call->query, "sandboxID");
    const char *name = url_query_find(&call->query, "name");
    AUTO(snapshot_page_clear) struct snapshot_page page = {0};
    if (!sandbox || e2b_id_parse(sandbox, &search.sandbox, NULL) >= 0)
        TRY(name ? search_named(call, name, search, limit, &page, error)
                 : control_search_snapshots(call->control, &search, limit, &page, error));

    json_auto_t *items = json_array();
    for (size_t i = 0; i < page.count; i++) {
        json_t *value = NULL;
        TRY(render(call, &page.items[i], &value, error));
        json_array_append_new(items, value);
    }
    return e2b_page_reply(call, COLLECTION, json_incref(items),
                          page.more ? page.items[page.count - 1].id.text : NULL, error);
}
