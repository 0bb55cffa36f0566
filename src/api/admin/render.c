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
    return json_pack("{s:s, s:s, s:b, s:o, s:o, s:o?, s:o?, s:o}",
        "name",                   template->name,
        "description",            template->description ?: "",
        "shared",                 template->shared,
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

json_t *admin_render_pool(const struct pool_entry *pool) {
    static const char *const sources[] = {
        [POOL_FIXED] = "fixed", [POOL_POLICY] = "policy", [POOL_DEMAND] = "demand"};
    const struct pool_rule *rule = &pool->rule;
    const struct pool_status *status = &pool->status;
    const struct digest *release = &status->order.release.digest;
    bool is_fixed = rule->kind == POOL_FIXED;

    return json_pack("{s:s?, s:s?, s:s, s:s?, s:o, s:o, s:i, s:i, s:i, s:b,"
                     " s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:I, s:I, s:s?}",
        "id",                    is_fixed ? rule->id : NULL,
        "policy_id",             rule->kind == POOL_POLICY ? rule->id : NULL,
        "source",                sources[rule->kind],
        "template_name",         text_unless_empty(rule->template),
        "content_hash",          render_hash(is_fixed ? &rule->pin : release),
        "resolved_content_hash", render_hash(release),
        "vcpu",                  rule->size.vcpu,
        "memory_mib",            rule->size.memory_mib,
        "disk_mib",              rule->size.disk_mib,
        "enabled",               rule->enabled,

        "min_ready_slots",       rule->ready_min,
        "max_ready_slots",       rule->ready_max,
        "target_ready_slots",    is_fixed ? rule->ready_min : status->target,
        "refill_per_tick",       rule->per_second,
        "max_warming_slots",     rule->warming_max,
        "ready_slots",           status->ready,
        "warming_slots",         status->warming,
        "claimed_slots",         status->claimed,
        "hits",                  (json_int_t)status->hits,
        "misses",                (json_int_t)status->misses,
        "obstacle",              text_unless_empty(status->obstacle));
}

json_t *admin_render_pool_policy(const struct pool_rule *rule) {
    return json_pack("{s:s, s:s, s:i, s:i, s:i, s:b, s:i, s:i, s:i, s:i, s:i, s:o, s:o}",
        "id",                rule->id,
        "template_name",     rule->template,
        "vcpu",              rule->size.vcpu,
        "memory_mib",        rule->size.memory_mib,
        "disk_mib",          rule->size.disk_mib,
        "enabled",           rule->enabled,
        "min_ready_slots",   rule->ready_min,
        "max_ready_slots",   rule->ready_max,
        "retain_releases",   rule->releases,
        "refill_per_tick",   rule->per_second,
        "max_warming_slots", rule->warming_max,
        "created_at",        render_time(rule->created_at),
        "updated_at",        render_time(rule->updated_at));
}

static json_t *render_pools_of(const struct digest *release, const struct pool_plan *pools) {
    json_t *array = json_array();
    for (size_t i = 0; i < pools->count; i++) {
        const struct pool_entry *pool = &pools->items[i];
        if ((pool->status.ordered || pool->rule.kind == POOL_DEMAND) &&
            text_equal(pool->status.order.release.digest.text, release->text))
            json_array_append_new(array, admin_render_pool(pool));
    }
    return array;
}

json_t *admin_render_release(const struct release_record *record,
                             const struct release_facts *facts, const struct pool_plan *pools) {
    AUTO_FREE char *id = admin_release_id(record);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o, s:o}",
        "id",            id,
        "template_name", record->template,
        "runtime",       facts->runtime,
        "content_hash",  render_hash(&record->release.digest),
        "tags",          json_from_text_list(&record->tags),
        "warm_pools",    render_pools_of(&record->release.digest, pools),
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
