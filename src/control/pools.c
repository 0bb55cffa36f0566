#include "control/pools.h"

#include "base/text.h"
#include "control/pool_orders.h"
#include "control/templates.h"
#include "store/pools.h"

static int require_ready(const struct control *control, struct error *error) {
    if (control->phase != CONTROL_READY)
        return error_set(error, ERROR_UNAVAILABLE, "the server is starting or stopping");
    return 0;
}

static int complete_pin(struct control *control, struct pool_rule *rule, struct error *error) {
    struct template_reference reference = {.digest = rule->pin};
    struct template_release release;
    text_copy(reference.name, sizeof reference.name, rule->template);

    int result = store_resolve_template(control->store, &reference, &release, error);
    if (result == -ERROR_PRECONDITION)
        return error_set(error, ERROR_NOT_FOUND,
                         "template \"%s\" has no release that alone has the digest sha256:%s",
                         rule->template, rule->pin.text);
    TRY(result);
    rule->pin = release.digest;
    return 0;
}

static const struct pool_rule *find_same(const struct pool_rules *rules,
                                         const struct pool_rule *rule) {
    for (size_t i = 0; i < rules->count; i++) {
        const struct pool_rule *other = &rules->items[i];
        if (other->kind == rule->kind && text_equal(other->template, rule->template) &&
            text_equal(other->pin.text, rule->pin.text) &&
            memcmp(&other->size, &rule->size, sizeof rule->size) == 0)
            return other;
    }
    return NULL;
}

/* No route removes a rule, so the one that has been disabled longest gives way. */
static int make_room(struct control *control, const struct pool_rules *rules, struct error *error) {
    if (rules->count < POOL_RULES_MAX)
        return 0;

    const struct pool_rule *stalest = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        const struct pool_rule *rule = &rules->items[i];
        if (!rule->enabled && (!stalest || rule->updated_at < stalest->updated_at))
            stalest = rule;
    }
    if (!stalest)
        return error_set(error, ERROR_QUOTA,
                         "there are %d warm pools and policies already; disable some",
                         POOL_RULES_MAX);
    return store_remove_pool_rule(control->store, stalest->id, error);
}

static int identify(struct control *control, struct pool_rule *rule, struct error *error) {
    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    TRY(store_list_pool_rules(control->store, NULL, &rules, error));

    const struct pool_rule *same = find_same(&rules, rule);
    if (same) {
        text_copy(rule->id, sizeof rule->id, same->id);
        rule->created_at = same->created_at;
        return 0;
    }
    text_copy(rule->id, sizeof rule->id,
              rule->kind == POOL_POLICY ? policy_id_generate().text : pool_id_generate().text);
    rule->created_at = clock_wall();
    return make_room(control, &rules, error);
}

static int commit(struct control *control, struct transaction *transaction, struct pool_rule *rule,
                  struct error *error) {
    rule->updated_at = clock_wall();
    TRY(store_put_pool_rule(control->store, rule, error));
    TRY(transaction_commit(transaction, error));
    pool_orders_renew(control);
    return 0;
}

int control_put_pool_rule(struct control *control, struct pool_rule *rule, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    AUTO(template_clear) struct template template = {0};
    TRY(require_ready(control, error));
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(control_get_template(control, rule->template, &template, error));
    if (*rule->pin.text)
        TRY(complete_pin(control, rule, error));
    TRY(identify(control, rule, error));
    return commit(control, &transaction, rule, error);
}

int control_disable_pool_rule(struct control *control, const char *id, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    AUTO(pool_rules_clear) struct pool_rules rules = {0};
    TRY(require_ready(control, error));
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    TRY(store_list_pool_rules(control->store, NULL, &rules, error));

    for (size_t i = 0; i < rules.count; i++) {
        if (text_equal(rules.items[i].id, id)) {
            rules.items[i].enabled = false;
            return commit(control, &transaction, &rules.items[i], error);
        }
    }
    return error_set(error, ERROR_NOT_FOUND, "there is no %s", id);
}

int control_list_pool_rules(struct control *control, struct pool_rules *rules,
                            struct error *error) {
    TRY(require_ready(control, error));
    return store_list_pool_rules(control->store, NULL, rules, error);
}

int control_list_pools(struct control *control, struct pool_plan *pools, struct error *error) {
    TRY(require_ready(control, error));
    TRY(pool_plan_make(control->store, pools, error));

    AUTO_FREE struct pool_status *statuses = NULL;
    size_t count = node_list_pools(control->node, &statuses);
    for (size_t i = 0; i < count; i++)
        TRY(pool_plan_add_status(control->store, pools, &statuses[i], error));
    return 0;
}
