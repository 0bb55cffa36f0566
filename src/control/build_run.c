#include "control/build_run.h"

#include "base/memory.h"
#include "control/cluster/releases.h"
#include "control/egress.h"
#include "node/releases.h"
#include "oci/reference.h"
#include "store/catalog.h"
#include "store/template_owners.h"

struct origins {
    struct resolved_origin resolved[RECIPE_STAGES_MAX];
    struct build_origin lent[RECIPE_STAGES_MAX];
};

static void origins_free(struct origins *origins) {
    for (size_t i = 0; i < RECIPE_STAGES_MAX; i++)
        resolved_origin_clear(&origins->resolved[i]);
    free(origins);
}
DEFINE_AUTO_POINTER(struct origins, origins_free)

static void build_result_clear(struct build_result *result) {
    image_config_clear(&result->config);
}
DEFINE_AUTO_VALUE(struct build_result, build_result_clear)

static int check_origin(const struct recipe_origin *origin, struct error *error) {
    if (origin->kind == ORIGIN_IMAGE)
        return image_reference_parse(origin->reference, &(struct image_reference){0}, error);
    if (origin->kind == ORIGIN_TEMPLATE)
        return template_reference_parse(origin->reference, &(struct template_reference){0}, error);
    return 0;
}

int build_read_recipe(const struct build_plan *plan, struct recipe *ret_recipe,
                      struct error *error) {
    json_auto_t *object = json_loads(plan->recipe, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    TRY(recipe_from_json(object, "recipe", ret_recipe, error));

    for (size_t i = 0; i < ret_recipe->stage_count; i++) {
        const struct recipe_stage *stage = &ret_recipe->stages[i];
        TRY(error_wrap(check_origin(&stage->origin, error), error, "%s", stage->place));
    }
    return 0;
}

static int resolve_origins(struct build_run *run, struct origins *origins, struct error *error) {
    for (size_t i = 0; i < run->recipe.stage_count; i++) {
        const struct recipe_stage *stage = &run->recipe.stages[i];
        enum origin_kind kind = stage->origin.kind;
        if (!recipe_needs_stage(&run->recipe, i) || kind == ORIGIN_SCRATCH || kind == ORIGIN_STAGE)
            continue;

        struct resolved_origin *resolved = &origins->resolved[i];
        TRY(error_wrap(origin_resolve(run, &stage->origin, resolved, error), error, "%s",
                       stage->place));
        origins->lent[i] =
            (struct build_origin){resolved->contents.root, resolved->layers, resolved->layer_count,
                                  &resolved->contents.config, &resolved->shell};
    }
    return 0;
}

static void log_line_of(void *run, const char *line) {
    build_log_add(&((struct build_run *)run)->log, "%s", line);
}

static int build_disk(struct build_run *run, struct build_result *ret_result, struct error *error) {
    AUTO(origins_free) struct origins *origins = NEW(struct origins);
    TRY(resolve_origins(run, origins, error));

    AUTO(egress_order_clear) struct egress_order egress = {0};
    TRY(egress_describe(run->control, run->log.id.text, run->plan.network_policy,
                        run->plan.profiles, &egress, error));

    struct build_request request = {
        .owner = *template_owner(),
        .recipe = &run->recipe,
        .origins = origins->lent,
        .force = run->plan.force,
        .secrets = &run->secrets.variables,
        .egress = &egress,
        .deadline = run->deadline,
        .cancel_fd = run->cancel_fd,
        .log = log_line_of,
        .context = run,
    };
    return node_build(run->control->node, &request, ret_result, error);
}

static int make_base(struct build_run *run, const struct image_config *config,
                     struct error *error) {
    AUTO(template_clear) struct template template = {0};
    TRY(store_find_own_template(run->control->store, run->template, &template, error));
    if (template.skips_base && config->apps.count == 0)
        return 0;

    struct resources size = resources_with_defaults(size_over(run->size, template.base_size));
    const struct observer observer = {log_line_of, run, run->cancel_fd};
    build_log_add(&run->log, "making the snapshot for sandboxes with %u vCPU and %u MiB", size.vcpu,
                  size.memory_mib);
    return node_ensure_base(run->control->node, &run->release, size, &observer, error);
}

int build_run_execute(struct build_run *run, struct error *error) {
    AUTO(build_result_clear) struct build_result result = {0};
    TRY(build_read_recipe(&run->plan, &run->recipe, error));
    TRY(build_disk(run, &result, error));

    struct release_contents contents = {.root = result.root, .config = result.config};
    if (template_owner_is_tenant())
        contents.tenant = *template_owner();
    TRY(node_add_release(run->control->node, &contents, &run->release, error));

    struct release_facts facts;
    TRY(node_describe_release(run->control->node, &run->release, &facts, error));
    run->disk_bytes = facts.disk_bytes;
    TRY(make_base(run, &result.config, error));
    return cluster_store_release(run->control, &run->release, error);
}
