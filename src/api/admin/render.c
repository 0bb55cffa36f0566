#include "api/admin/render.h"

#include "api/space/render_values.h"
#include "base/json.h"
#include "base/text.h"

static json_t *render_hash(const struct digest *digest) {
    return *digest->text ? json_sprintf("sha256:%s", digest->text) : json_null();
}

char *admin_release_id(const struct release_record *record) {
    return text_format("%s@sha256:%s", record->template, record->release.digest.text);
}

/* clang-format off */
json_t *admin_render_template(const struct template *template, json_t *variants) {
    const char *policy = template->network_policy;
    return json_pack("{s:s, s:s, s:o, s:o, s:o?, s:o?, s:o}",
        "name",                   template->name,
        "description",            template->description ?: "",
        "created_at",             render_time(template->created_at),
        "updated_at",             render_time(template->updated_at),
        "default_auto_lifecycle", template->has_idle ? idle_policy_to_json(&template->idle) : NULL,
        "network_policy",         policy ? json_loads(policy, 0, NULL) : NULL,
        "variants",               variants);
}

static json_t *render_size(const struct resources *size) {
    return json_pack("{s:i, s:i, s:i}",
        "vcpu",       size->vcpu,
        "memory_mib", size->memory_mib,
        "disk_mib",   size->disk_mib);
}

static json_t *render_bases(const struct release_facts *facts) {
    json_t *array = json_array();
    for (size_t i = 0; i < facts->base_count; i++) {
        json_t *item = render_size(&facts->bases[i].size);
        json_object_set_new(item, "snapshot_hash", render_hash(&facts->bases[i].digest));
        json_array_append_new(array, item);
    }
    return array;
}

json_t *admin_render_variant(const struct release_record *record, const char *tag,
                             const struct release_facts *facts) {
    const struct base_facts *base = facts->base_count > 0 ? &facts->bases[0] : NULL;
    return json_pack("{s:o, s:o, s:s, s:s, s:o, s:I, s:b, s:o?, s:o?, s:o}",
        "reference",                json_sprintf("%s:%s", record->template, tag),
        "content_hash",             render_hash(&record->release.digest),
        "runtime",                  facts->runtime,
        "arch",                     facts->architecture,
        "built_at",                 render_time(record->created_at),
        "artifact_size_bytes",      (json_int_t)facts->disk_bytes,
        "has_base_snapshot",        base != NULL,
        "base_snapshot_size_bytes", base ? json_integer((json_int_t)base->bytes) : NULL,
        "resources",                base ? render_size(&base->size) : NULL,
        "snapshots",                render_bases(facts));
}

json_t *admin_render_base_policy(const struct template *template) {
    struct resources size = resources_with_defaults(template->base_size);
    return json_pack("{s:b, s:i, s:i}",
        "ensure_base_snapshot", !template->skips_base,
        "snapshot_vcpu",        size.vcpu,
        "snapshot_memory_mib",  size.memory_mib);
}

json_t *admin_render_release(const struct release_record *record,
                             const struct release_facts *facts) {
    AUTO_FREE char *id = admin_release_id(record);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:[], s:o}",
        "id",            id,
        "template_name", record->template,
        "runtime",       facts->runtime,
        "content_hash",  render_hash(&record->release.digest),
        "tags",          json_from_text_list(&record->tags),
        "warm_pools",
        "created_at",    render_time(record->created_at));
}

json_t *admin_render_build(const struct build_job *job) {
    return json_pack("{s:s, s:s, s:s, s:o, s:s?, s:b, s:o, s:o, s:o, s:o}",
        "job_id",        job->id.text,
        "template_name", job->template,
        "state",         build_state_name(job->state),
        "content_hash",  render_hash(&job->digest),
        "error",         text_unless_empty(job->failure.message),
        "canceled",      job->canceled,
        "publish_tags",  json_from_text_list(&job->tags),
        "created_at",    render_time(job->created_at),
        "started_at",    render_time(job->started_at),
        "completed_at",  render_time(job->completed_at));
}

json_t *admin_render_line(const struct build_line *line) {
    return json_pack("{s:I, s:o, s:s}",
        "sequence",   (json_int_t)line->sequence,
        "created_at", render_time(line->created_at),
        "text",       line->text);
}
/* clang-format on */
