#include "control/pool_orders.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "control/cluster/internal.h"
#include "control/pool_plan.h"
#include "node/archives.h"
#include "store/pools.h"

/* One whose release cannot be had gets its order in a later round. */
static bool has_release(struct control *control, const struct pool_order *order) {
    struct error error;
    if (!control->cluster ||
        node_fetch_release(control->node, &MANAGING_ORGANISATION, &order->release, &error) >= 0)
        return true;
    log_warning("a warm pool has to wait for its template: %s", error.message);
    return false;
}

/* Called with `ordering`, so that orders which were read later are also given later. */
static int give_orders(struct control *control, struct error *error) {
    AUTO(pool_plan_clear) struct pool_plan plan = {0};
    TRY(pool_plan_make(control->store, &plan, error));

    AUTO_FREE struct pool_order *orders = NEW_ARRAY(struct pool_order, plan.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < plan.count; i++)
        if (plan.items[i].status.ordered && has_release(control, &plan.items[i].status.order))
            orders[count++] = plan.items[i].status.order;
    node_order_pools(control->node, orders, count);
    return 0;
}

int pool_orders_give(struct control *control, struct error *error) {
    LOCK_SCOPE(&control->ordering);
    control->orders_pools = true;
    return give_orders(control, error);
}

void pool_orders_renew(struct control *control) {
    if (control->cluster) {
        notices_send(control, TOPIC_POOLS);
        return;
    }

    struct error error;
    LOCK_SCOPE(&control->ordering);
    if (control->orders_pools && give_orders(control, &error) < 0)
        log_error("the warm pools keep their earlier orders: %s", error.message);
}

int pool_orders_require_none(struct control *control, const char *template,
                             const struct digest *digest, struct error *error) {
    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    TRY(store_list_pool_rules(control->store, template, &rules, error));
    for (size_t i = 0; i < rules.count; i++) {
        const struct pool_rule *rule = &rules.items[i];
        if (rule->enabled && (!digest || text_equal(rule->pin.text, digest->text)))
            return error_set_detail(error, ERROR_CONFLICT, "reason", "warm_pool_in_use",
                                    "a warm pool uses %stemplate \"%s\"; first disable it with "
                                    "\"berth pool rm %s\"",
                                    digest ? "that release of " : "", template, rule->id);
    }
    return 0;
}

int pool_orders_count_retained(struct control *control, const char *template, struct error *error) {
    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    TRY(store_list_pool_rules(control->store, template, &rules, error));

    unsigned most = 0;
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i].enabled)
            most = MAX(most, rules.items[i].releases);
    return (int)most;
}
