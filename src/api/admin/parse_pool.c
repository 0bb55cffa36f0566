#include "api/admin/parse.h"
#include "base/text.h"
#include "model/place.h"
#include "node/pools.h"

#define REQUIRED (-1)

static int parse_count(const struct place *root, const char *key, unsigned least, unsigned most,
                       int64_t fallback, unsigned *ret_count, struct error *error) {
    struct place member = place_member(root, key);
    int64_t value = fallback;
    TRY(place_integer(&member, least, most, &value, error));
    if (value == REQUIRED)
        return field_wrong_shape(error, key, "is required, as an integer from %u to %u", least,
                                 most);
    *ret_count = (unsigned)value;
    return 0;
}

static int parse_size(const json_t *body, struct resources *size, struct error *error) {
    TRY(admin_parse_dimension(body, "", "vcpu", size, error));
    TRY(admin_parse_dimension(body, "", "memory_mib", size, error));
    TRY(admin_parse_dimension(body, "", "disk_mib", size, error));
    if (size->vcpu == 0 || size->memory_mib == 0)
        return field_wrong_shape(error, size->vcpu == 0 ? "vcpu" : "memory_mib",
                                 "is required, as an integer");
    *size = resources_with_defaults(*size);
    return 0;
}

static int parse_shared(const struct place *root, struct pool_rule *rule, struct error *error) {
    struct place name = place_member(root, "template_name");
    struct place enabled = place_member(root, "enabled");
    TRY(place_text(&name, rule->template, sizeof rule->template, error));
    TRY(template_name_check(rule->template, name.name, error));
    TRY(parse_size(root->value, &rule->size, error));

    bool is_policy = rule->kind == POOL_POLICY;
    TRY(parse_count(root, "refill_per_tick", 1, POOL_PER_SECOND_MAX,
                    is_policy ? POOL_PER_SECOND_DEFAULT : REQUIRED, &rule->per_second, error));
    TRY(parse_count(root, "max_warming_slots", 1, POOL_WARMING_MAX,
                    is_policy ? POOL_WARMING_DEFAULT : REQUIRED, &rule->warming_max, error));
    rule->enabled = true;
    return place_boolean(&enabled, &rule->enabled, error);
}

static int parse_pin(const struct place *place, struct pool_rule *rule, struct error *error) {
    const char *hash = NULL;
    TRY(place_string(place, &hash, error));

    struct template_reference reference;
    AUTO_FREE char *text = text_format("%s@%s", rule->template, hash);
    if (template_reference_parse(text, &reference, NULL) < 0)
        return place_invalid(error, place, "must be \"sha256:\" and 12 to 64 lowercase hex digits");
    rule->pin = reference.digest;
    return 0;
}

int admin_parse_pool(json_t *body, struct pool_rule *rule, struct error *error) {
    struct place root = place_root(body, "");
    struct place hash = place_member(&root, "content_hash");
    TRY(place_object(&root,
                     KEYS("template_name", "content_hash", "vcpu", "memory_mib", "disk_mib",
                          "target_ready_slots", "refill_per_tick", "max_warming_slots", "enabled"),
                     error));

    rule->kind = POOL_FIXED;
    TRY(parse_shared(&root, rule, error));
    TRY(parse_count(&root, "target_ready_slots", 0, POOL_READY_MAX, REQUIRED, &rule->ready_min,
                    error));
    rule->ready_max = rule->ready_min;
    return hash.value ? parse_pin(&hash, rule, error) : 0;
}

int admin_parse_pool_policy(json_t *body, struct pool_rule *rule, struct error *error) {
    struct place root = place_root(body, "");
    TRY(place_object(&root,
                     KEYS("template_name", "vcpu", "memory_mib", "disk_mib", "min_ready_slots",
                          "max_ready_slots", "retain_releases", "refill_per_tick",
                          "max_warming_slots", "enabled"),
                     error));

    rule->kind = POOL_POLICY;
    TRY(parse_shared(&root, rule, error));
    TRY(parse_count(&root, "min_ready_slots", 0, POOL_READY_MAX, REQUIRED, &rule->ready_min,
                    error));
    TRY(parse_count(&root, "max_ready_slots", 0, POOL_READY_MAX, REQUIRED, &rule->ready_max,
                    error));
    if (rule->ready_max < rule->ready_min)
        return field_invalid(error, "max_ready_slots", "must be at least min_ready_slots, %u",
                             rule->ready_min);
    return parse_count(&root, "retain_releases", 1, POOL_RELEASES_MAX, REQUIRED, &rule->releases,
                       error);
}
