/* The handler that the SDKs poll for a build's state and its log. */
#include "api/e2b/build_recipe.h"
#include "api/e2b/fields.h"
#include "api/e2b/routes.h"
#include "api/e2b/template_names.h"
#include "base/text.h"
#include "control/builds.h"

#define LINES_MAX 1000

static json_t *render_entry(int64_t at, const char *level, const char *text) {
    return json_pack("{s:s, s:s, s:s}", "timestamp", timestamp_format(at).text, "level", level,
                     "message", text);
}

static const char *level_of(const struct build_line *line) {
    if (text_after(line->text, "failed: "))
        return "error";
    return text_after(line->text, "warning: ") ? "warn" : "info";
}

/* A client's offset is the count of the entries that it has had, so each line that a long log has
 * lost needs one in its place. Otherwise the client would get the rest again and again. */
static json_t *render_entries(const struct build_lines *lines, int64_t offset, size_t limit) {
    json_t *entries = json_array();
    for (size_t i = 0; i < lines->count && json_array_size(entries) < limit;) {
        const struct build_line *line = &lines->items[i];
        bool is_lost = ++offset < line->sequence;
        json_array_append_new(entries,
                              is_lost ? render_entry(line->created_at, "debug", "(not kept)")
                                      : render_entry(line->created_at, level_of(line), line->text));
        i += !is_lost;
    }
    return entries;
}

static json_t *render_reason(const struct build_job *job) {
    if (job->completed_at == 0 || job->state == BUILD_SUCCEEDED)
        return NULL;
    AUTO_FREE char *step = e2b_failed_step(&job->failure);
    return json_pack("{s:s, s:s*}", "message", job->failure.message, "step", step);
}

int e2b_get_build_status(struct api_call *call, struct error *error) {
    struct template_reference name;
    struct build_id id;
    int64_t offset = 0;
    int64_t limit = LINES_MAX;
    TRY(e2b_template_name_parse(api_call_parameter(call, 0), &name, error));
    TRY(e2b_build_id_parse(api_call_parameter(call, 1), &id, error));
    TRY(e2b_check_query(call, E2B_NAMES("logsOffset", "limit"), error));
    TRY(e2b_query_number(call, "logsOffset", INT32_MAX, &offset, error));
    TRY(e2b_query_number(call, "limit", LINES_MAX, &limit, error));

    AUTO(build_job_clear) struct build_job job = {0};
    AUTO(build_lines_clear) struct build_lines lines = {0};
    bool is_waiting = TRY(control_find_reservation(call->control, name.name, &id, &job, error));
    if (!is_waiting) {
        TRY(control_get_build(call->control, name.name, &id, &job, error));
        TRY(control_read_build_log(call->control, &job, offset, (size_t)limit, -1, deadline_in(0),
                                   &lines, error));
    }

    return api_reply(call, 200,
                     json_pack("{s:s, s:s, s:s, s:[], s:o, s:o*}", "templateID", job.template,
                               "buildID", e2b_build_id_of(&id), "status",
                               is_waiting ? "waiting" : e2b_build_status_of(job.state), "logs",
                               "logEntries", render_entries(&lines, offset, (size_t)limit),
                               "reason", render_reason(&job)),
                     error);
}
