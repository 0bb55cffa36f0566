/* Handlers that describe templates and their builds. */
#include "api/e2b/e2b.h"
#include "api/e2b/fields.h"
#include "api/e2b/routes.h"
#include "api/e2b/template_names.h"
#include "base/text.h"
#include "control/builds.h"

#define LISTED_MAX ((size_t)2 * TEMPLATES_MAX) /* the caller's own, and the shared ones */
#define BUILDS_MAX 512                         /* more than are ever remembered */

/* Zeroed, it can be cleared. */
struct summary {
    struct template template;
    struct tag_list tags;
    struct build_page builds; /* newest first */
};

static void summary_clear(struct summary *summary) {
    template_clear(&summary->template);
    tag_list_clear(&summary->tags);
    build_page_clear(&summary->builds);
}
DEFINE_AUTO_VALUE(struct summary, summary_clear)

/* Its template has been filled in. */
static int summarize(struct control *control, const struct build_id *after, struct summary *summary,
                     struct error *error) {
    const char *name = summary->template.name;
    TRY(control_list_tags(control, name, &summary->tags, error));
    return control_list_builds(control, name, after, BUILDS_MAX, &summary->builds, error);
}

/* NULL if no tag is the default one. */
static const struct tag_record *default_tag(const struct summary *summary) {
    for (size_t i = 0; i < summary->tags.count; i++)
        if (text_equal(summary->tags.items[i].tag, TEMPLATE_DEFAULT_TAG))
            return &summary->tags.items[i];
    return NULL;
}

/* The build of a tag, which may have been forgotten. The result owns nothing. */
static struct build_job build_of(const struct summary *summary, const struct tag_record *tag) {
    for (size_t i = 0; i < summary->builds.count; i++)
        if (text_equal(summary->builds.items[i].id.text, tag->build.text))
            return summary->builds.items[i];
    return (struct build_job){.id = tag->build,
                              .size = tag->size,
                              .state = BUILD_SUCCEEDED,
                              .created_at = tag->tagged_at,
                              .completed_at = tag->tagged_at};
}

static json_t *render_time(int64_t at) {
    return at > 0 ? json_string(timestamp_format(at).text) : NULL;
}

/* clang-format off */

/* What a listed template and a build have in common. */
static json_t *render_size(const struct summary *summary, const struct build_id *build,
                           struct resources asked) {
    struct resources size = resources_with_defaults(size_over(asked, summary->template.base_size));
    return json_pack("{s:s, s:i, s:i, s:i, s:s}",
        "buildID",     e2b_build_id_of(build),
        "cpuCount",    size.vcpu,
        "memoryMB",    size.memory_mib,
        "diskSizeMB",  size.disk_mib,
        "envdVersion", ENVD_VERSION);
}

static json_t *render_build(const struct summary *summary, const struct build_job *job) {
    json_t *build = render_size(summary, &job->id, job->size);
    json_object_update_new(build, json_pack("{s:s, s:o, s:o, s:o*}",
        "status",     e2b_build_status_of(job->state),
        "createdAt",  render_time(job->created_at),
        "updatedAt",  render_time(job->completed_at ?: job->started_at ?: job->created_at),
        "finishedAt", render_time(job->completed_at)));
    return build;
}

/* Berth does not count a template's sandboxes, or record who made it. */
static json_t *render_template(const struct summary *summary) {
    const struct template *template = &summary->template;
    const char *name = template->name;
    bool is_default = text_equal(name, SEED_TEMPLATE) || text_equal(name, E2B_BASE_TEMPLATE) ||
                      text_equal(name, E2B_INTERPRETER_TEMPLATE);
    const char *status = summary->tags.count > 0 ? "ready" : "waiting";
    if (summary->builds.count > 0)
        status = e2b_build_status_of(summary->builds.items[0].state);

    return json_pack("{s:s, s:[s], s:[s], s:s*, s:b, s:b, s:s, s:s, s:n, s:n, s:i, s:i, s:s}",
        "templateID",    name,
        "names",         name,
        "aliases",       name,
        "description",   template->description,
        "public",        false,
        "isDefault",     is_default,
        "createdAt",     timestamp_format(template->created_at).text,
        "updatedAt",     timestamp_format(template->updated_at).text,
        "createdBy",
        "lastSpawnedAt",
        "spawnCount",    0,
        "buildCount",    (int)summary->builds.count,
        "buildStatus",   status);
}

/* clang-format on */

/* Without a default tag it has the size of the one that was moved last. */
static json_t *render_listed(const struct summary *summary) {
    struct tag_record shown = {0};
    for (size_t i = 0; i < summary->tags.count; i++)
        if (summary->tags.items[i].tagged_at > shown.tagged_at)
            shown = summary->tags.items[i];
    const struct tag_record *tag = default_tag(summary) ?: &shown;

    json_t *listed = render_template(summary);
    json_object_update_new(listed, render_size(summary, &tag->build, tag->size));
    return listed;
}

static int reply_templates(struct api_call *call, const char *after, size_t limit,
                           struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(control_list_templates(call->control, after, limit + 1, &names, error));

    AUTO(json_decref) json_t *items = json_array();
    for (size_t i = 0; i < MIN(names.count, limit); i++) {
        AUTO(summary_clear) struct summary summary = {0};
        int result = control_get_template(call->control, names.items[i], &summary.template, error);
        if (result == -ERROR_NOT_FOUND)
            continue;
        TRY(result);
        TRY(summarize(call->control, NULL, &summary, error));
        json_array_append_new(items, render_listed(&summary));
    }
    return e2b_page_reply(call, "e2b templates", TAKE_POINTER(items),
                          names.count > limit ? names.items[limit - 1] : NULL, error);
}

int e2b_list_all_templates(struct api_call *call, struct error *error) {
    TRY(e2b_check_query(call, E2B_NAMES(NULL), error));
    return reply_templates(call, "", LISTED_MAX, error);
}

int e2b_list_templates(struct api_call *call, struct error *error) {
    size_t limit = 0;
    AUTO_FREE char *after = NULL;
    TRY(e2b_check_query(call, E2B_NAMES("limit", "nextToken"), error));
    TRY(e2b_page_parse(call, "e2b templates", &limit, &after, error));
    return reply_templates(call, after ?: "", limit, error);
}

int e2b_get_template(struct api_call *call, struct error *error) {
    AUTO(summary_clear) struct summary summary = {0};
    TRY(e2b_check_query(call, E2B_NAMES(NULL), error));
    TRY(e2b_find_template(call->control, api_call_parameter(call, 0), &summary.template, error));
    TRY(summarize(call->control, NULL, &summary, error));

    json_t *detail = render_template(&summary);
    const struct tag_record *tag = default_tag(&summary);
    if (tag) {
        struct build_job job = build_of(&summary, tag);
        json_object_set_new(detail, "defaultBuild", render_build(&summary, &job));
    }
    return api_reply(call, 200, detail, error);
}

/* Empty lists let every build through. */
struct build_filter {
    struct text_list statuses;
    struct text_list tags;
};

static void build_filter_clear(struct build_filter *filter) {
    text_list_clear(&filter->statuses);
    text_list_clear(&filter->tags);
}
DEFINE_AUTO_VALUE(struct build_filter, build_filter_clear)

static void split(const char *joined, struct text_list *list) {
    AUTO_FREE char *copy = text_duplicate(joined);
    for (char *rest = copy; rest;)
        text_list_add(list, strsep(&rest, ","));
}

static int parse_filter(const struct api_call *call, struct build_filter *filter,
                        struct error *error) {
    static const char *const known[] = {"waiting", "building", "ready", "error"};
    TRY(e2b_check_query(call, E2B_NAMES("limit", "nextToken", "statuses", "tags"), error));
    split(url_query_find(&call->query, "statuses"), &filter->statuses);
    split(url_query_find(&call->query, "tags"), &filter->tags);

    for (size_t i = 0; i < filter->statuses.count; i++)
        if (text_index(filter->statuses.items[i], known, ARRAY_SIZE(known)) == ARRAY_SIZE(known))
            return field_invalid(error, "statuses", "may have waiting, building, ready and error");
    return 0;
}

/* NULL if the filter leaves it out. */
static json_t *render_filtered(const struct summary *summary, const struct build_job *job,
                               const struct build_filter *filter) {
    json_auto_t *tags = json_array();
    bool has_tag = filter->tags.count == 0;
    for (size_t i = 0; i < summary->tags.count; i++) {
        const struct tag_record *tag = &summary->tags.items[i];
        if (!text_equal(tag->build.text, job->id.text))
            continue;
        json_array_append_new(tags, json_string(e2b_tag_of(tag->tag)));
        has_tag |= text_list_has(&filter->tags, tag->tag) ||
                   text_list_has(&filter->tags, e2b_tag_of(tag->tag));
    }
    if (!has_tag || (filter->statuses.count > 0 &&
                     !text_list_has(&filter->statuses, e2b_build_status_of(job->state))))
        return NULL;

    json_t *build = render_build(summary, job);
    json_object_set(build, "tags", tags);
    return build;
}

/* A template is made only when a build succeeds, and has builds before that. */
static int summarize_builds(struct api_call *call, const char *position, struct summary *summary,
                            struct error *error) {
    const char *given = api_call_parameter(call, 0);
    struct template_reference reference;
    struct build_id after;
    TRY(e2b_template_name_parse(given, &reference, error));
    if (position)
        TRY(build_id_parse(position, &after, error));

    int found = e2b_find_template(call->control, given, &summary->template, error);
    if (found == -ERROR_NOT_FOUND)
        text_copy(summary->template.name, sizeof summary->template.name, reference.name);
    else
        TRY(found);

    TRY(summarize(call->control, position ? &after : NULL, summary, error));
    return summary->builds.count > 0 ? 0 : found;
}

int e2b_list_builds(struct api_call *call, struct error *error) {
    size_t limit = 0;
    AUTO_FREE char *position = NULL;
    AUTO(build_filter_clear) struct build_filter filter = {0};
    AUTO(summary_clear) struct summary summary = {0};
    TRY(parse_filter(call, &filter, error));
    TRY(e2b_page_parse(call, "e2b builds", &limit, &position, error));
    TRY(summarize_builds(call, position, &summary, error));

    json_t *items = json_array();
    const char *last = NULL;
    for (size_t i = 0; i < summary.builds.count; i++) {
        json_auto_t *item = render_filtered(&summary, &summary.builds.items[i], &filter);
        if (!item)
            continue;
        if (json_array_size(items) == limit)
            return e2b_page_reply(call, "e2b builds", items, last, error);
        json_array_append(items, item);
        last = summary.builds.items[i].id.text;
    }
    return e2b_page_reply(call, "e2b builds", items, NULL, error);
}
