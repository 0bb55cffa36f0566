/* The handlers that show sandboxes. */
#include <inttypes.h>

#include "api/e2b/fields.h"
#include "api/e2b/operations.h"
#include "api/e2b/origin.h"
#include "api/e2b/render_sandbox.h"
#include "api/e2b/routes.h"
#include "api/e2b/template_names.h"
#include "base/text.h"
#include "control/search.h"
#include "model/field.h"
#include "model/timestamp.h"

int e2b_get_sandbox(struct api_call *call, struct error *error) {
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(e2b_find_sandbox(call, &sandbox, error));
    return api_reply(call, 200, e2b_render_detail(call, &sandbox), error);
}

/* They come joined by commas, or each as a parameter. */
static int parse_states(const struct url_query *query, enum search_states *states,
                        struct error *error) {
    bool running = false;
    bool paused = false;
    for (size_t i = 0; i < query->names.count; i++) {
        if (!text_equal(query->names.items[i], "state"))
            continue;

        AUTO_FREE char *list = text_duplicate(query->values.items[i]);
        for (char *rest = list; rest;) {
            const char *name = strsep(&rest, ",");
            if (!text_equal(name, "running") && !text_equal(name, "paused"))
                return field_invalid(error, "state", "must be \"running\", \"paused\" or both");
            running |= text_equal(name, "running");
            paused |= text_equal(name, "paused");
        }
    }

    if (running || paused)
        *states = !paused ? SEARCH_RUNNING : running ? SEARCH_ANY_STATE : SEARCH_AT_REST;
    return 0;
}

/* The filter is a query of its own, and the SDKs escape its keys and values once more. */
static int parse_metadata(const char *text, json_t *wanted, struct error *error) {
    AUTO(url_query_clear) struct url_query pairs = {0};
    TRY(error_wrap(url_query_parse(text, &pairs, error), error, "metadata"));

    for (size_t i = 0; i < pairs.names.count; i++) {
        AUTO(url_query_clear) struct url_query pair = {0};
        AUTO_FREE char *again = text_format("%s=%s", pairs.names.items[i], pairs.values.items[i]);
        TRY(error_wrap(url_query_parse(again, &pair, error), error, "metadata"));
        if (pair.names.count != 1 || json_object_get(wanted, pair.names.items[0]) ||
            json_object_set_new(wanted, pair.names.items[0], json_string(pair.values.items[0])) < 0)
            return field_invalid(error, "metadata",
                                 "must be KEY=VALUE&..., each key once, escaped and in UTF-8");
    }
    return 0;
}

static int parse_order(const struct url_query *query, struct sandbox_search *search,
                       struct error *error) {
    const char *order = url_query_find(query, "order") ?: "desc";
    search->oldest_first = text_equal(order, "asc");
    if (!search->oldest_first && !text_equal(order, "desc"))
        return field_invalid(error, "order", "must be \"asc\" or \"desc\"");

    const char *from = url_query_find(query, "startedAfter");
    return from ? timestamp_parse(from, "startedAfter", &search->created_from, error) : 0;
}

/* The search borrows from `origin` and *ret_name. Returns 0 if there is no such template. */
static int parse_template(const struct api_call *call, const char *given,
                          struct sandbox_request *origin, char **ret_name,
                          struct sandbox_search *search, struct error *error) {
    AUTO(template_clear) struct template named = {0};
    if (e2b_find_template(call->control, given, &named, NULL) >= 0) {
        search->template_name = *ret_name = text_duplicate(named.name);
        return 1;
    }

    int result = e2b_parse_origin(call, given, origin, error);
    if (result == -ERROR_NOT_FOUND || result == -ERROR_PRECONDITION)
        return 0;
    TRY(result);

    struct snapshot snapshot;
    search->snapshot = origin->snapshot;
    if (!origin->template)
        TRY(control_get_snapshot(call->control, &origin->snapshot, &snapshot, error));
    const char *reference = origin->template ?: snapshot.template;
    search->template_name = *ret_name = text_from_bytes(reference, strcspn(reference, ":@"));
    search->template = strpbrk(given, ":@") ? origin->template : NULL;
    return 1;
}

/* It is signed, and so is what reply_page() wrote. */
static void parse_position(const char *text, struct sandbox_position *ret_position) {
    char *id = NULL;
    ret_position->created_at = strtoll(text, &id, 10);
    text_copy(ret_position->id.text, sizeof ret_position->id.text, id);
}

static int reply_page(struct api_call *call, const char *collection,
                      const struct sandbox_page *page, struct error *error) {
    json_t *items = json_array();
    for (size_t i = 0; i < page->count; i++)
        json_array_append_new(items, e2b_render_listed(&page->items[i]));

    const struct sandbox *last = page->more ? &page->items[page->count - 1] : NULL;
    AUTO_FREE char *position =
        last ? text_format("%" PRId64 "%s", last->created_at, last->id.text) : NULL;
    return e2b_page_reply(call, collection, items, position, error);
}

int e2b_list_sandboxes(struct api_call *call, struct error *error) {
    json_auto_t *metadata = json_object();
    struct sandbox_search search = {(enum search_states)call->match.route->argument, metadata,
                                    .oldest_first = false};
    TRY(e2b_check_query(
        call,
        E2B_NAMES("state", "metadata", "template", "startedAfter", "order", "limit", "nextToken"),
        error));
    TRY(parse_states(&call->query, &search.states, error));
    TRY(parse_metadata(url_query_find(&call->query, "metadata") ?: "", metadata, error));
    TRY(parse_order(&call->query, &search, error));

    const char *collection = search.oldest_first ? "oldest sandboxes" : "newest sandboxes";
    size_t limit = 0;
    AUTO_FREE char *after = NULL;
    TRY(e2b_page_parse(call, collection, &limit, &after, error));
    if (after)
        parse_position(after, &search.after);

    const char *template = url_query_find(&call->query, "template");
    AUTO(sandbox_request_clear) struct sandbox_request origin = {0};
    AUTO_FREE char *name = NULL;
    AUTO(sandbox_page_clear) struct sandbox_page page = {0};
    if (!template || TRY(parse_template(call, template, &origin, &name, &search, error)))
        TRY(control_search_sandboxes(call->control, &search, limit, &page, error));
    return reply_page(call, collection, &page, error);
}
