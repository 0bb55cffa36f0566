#include "control/pool_plan.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/catalog.h"
#include "store/pools.h"
#include "store/scope.h"

static struct pool_entry *append(struct pool_plan *plan, const struct pool_rule *rule) {
    plan->items = memory_resize(plan->items, plan->count + 1, sizeof *plan->items);
    plan->items[plan->count] = (struct pool_entry){.rule = *rule};
    return &plan->items[plan->count++];
}

/* NULL if no rule decides about that release and size. */
static struct pool_entry *find_ordered(const struct pool_plan *plan,
                                       const struct pool_order *order) {
    for (size_t i = 0; i < plan->count; i++) {
        const struct pool_status *status = &plan->items[i].status;
        if (status->ordered &&
            text_equal(status->order.release.digest.text, order->release.digest.text) &&
            memcmp(&status->order.resources, &order->resources, sizeof order->resources) == 0)
            return &plan->items[i];
    }
    return NULL;
}

static void add(struct pool_plan *plan, const struct pool_rule *rule,
                const struct template_release *release) {
    struct pool_status *status = &append(plan, rule)->status;
    status->order = (struct pool_order){
        .release = *release,
        .resources = rule->size,
        .ready_min = rule->ready_min,
        .ready_max = rule->ready_max,
        .warming_max = rule->warming_max,
        .per_second = rule->per_second,
    };
    if (!rule->enabled)
        return;

    const struct pool_entry *rival = find_ordered(plan, &status->order);
    if (!*release->digest.text)
        snprintf(status->obstacle, sizeof status->obstacle, "the template has no release%s",
                 rule->kind == POOL_FIXED ? " tagged \"" TEMPLATE_DEFAULT_TAG "\"" : "");
    else if (rival)
        snprintf(status->obstacle, sizeof status->obstacle,
                 "%s is for the same release and size, and comes first", rival->rule.id);
    else
        status->ordered = true;
}

static int add_fixed(struct store *store, struct pool_plan *plan, const struct pool_rule *rule,
                     struct error *error) {
    struct template_reference reference = {.digest = rule->pin};
    text_copy(reference.name, sizeof reference.name, rule->template);
    text_copy(reference.tag, sizeof reference.tag, *rule->pin.text ? "" : TEMPLATE_DEFAULT_TAG);

    struct template_release release = {0};
    int result = store_resolve_template(store, &reference, &release, error);
    if (result < 0 && result != -ERROR_PRECONDITION)
        return result;
    add(plan, rule, &release);
    return 0;
}

static int add_policy(struct store *store, struct pool_plan *plan, const struct pool_rule *rule,
                      struct error *error) {
    AUTO(release_page_clear) struct release_page newest = {0};
    TRY(store_list_releases(store, rule->template, false, NULL, rule->releases, &newest, error));
    for (size_t i = 0; i < newest.count; i++)
        add(plan, rule, &newest.items[i].release);
    if (newest.count == 0)
        add(plan, rule, &(struct template_release){0});
    return 0;
}

int pool_plan_make(struct store *store, struct pool_plan *plan, struct error *error) {
    /* Rules name the operators' templates, whoever's change has led here. */
    AUTO(scope_end) struct scope scope = scope_enter(NULL);
    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    TRY(store_list_pool_rules(store, NULL, &rules, error));
    for (size_t i = 0; i < rules.count; i++) {
        if (rules.items[i].kind == POOL_FIXED)
            TRY(add_fixed(store, plan, &rules.items[i], error));
        else if (rules.items[i].enabled)
            TRY(add_policy(store, plan, &rules.items[i], error));
    }
    return 0;
}

int pool_plan_add_status(struct store *store, struct pool_plan *plan,
                         const struct pool_status *status, struct error *error) {
    const struct pool_order *order = &status->order;
    struct pool_entry *entry = find_ordered(plan, order);
    if (entry) {
        entry->status = *status;
        return 0;
    }

    struct pool_rule rule = {
        .kind = POOL_DEMAND,
        .size = order->resources,
        .ready_min = order->ready_min,
        .ready_max = order->ready_max,
        .per_second = order->per_second,
        .warming_max = order->warming_max,
        .enabled = true,
    };
    TRY(store_find_release_owner(store, &order->release.digest, rule.template, error));
    append(plan, &rule)->status = *status;
    return 0;
}

void pool_plan_clear(struct pool_plan *plan) {
    free(TAKE_STRUCT(*plan).items);
}
