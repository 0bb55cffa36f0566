#include "model/egress.h"

char *egress_rules_to_text(const char *policy, const struct egress_grant *grant,
                           const struct egress_settings *settings) {
    json_auto_t *object = json_pack(
        "{s:o, s:o, s:o, s:o, s:o*}", "policy", json_loads(policy ?: "{}", 0, NULL) ?: json_null(),
        "allow", destination_list_to_json(&grant->allow), "exemptions",
        destination_list_to_json(&grant->exemptions), "settings", egress_settings_to_json(settings),
        "ceiling", egress_ceiling_to_json(&grant->ceiling));
    return json_dumps(object, JSON_COMPACT);
}

int egress_rules_from_text(const char *text, struct egress_rules *ret_rules, struct error *error) {
    *ret_rules = (struct egress_rules){0};
    json_auto_t *object = json_loads(text, 0, NULL);
    struct place root = place_root(object, "rules");
    struct egress_grant *grant = &ret_rules->grant;

    TRY(network_policy_from_json(json_object_get(object, "policy"), "policy", &ret_rules->policy,
                                 error));
    TRY(destination_list_from_member(&root, "allow", INT32_MAX, &grant->allow, error));
    TRY(destination_list_from_member(&root, "exemptions", INT32_MAX, &grant->exemptions, error));
    struct place ceiling = place_member(&root, "ceiling");
    TRY(egress_ceiling_from_json(&ceiling, &grant->ceiling, error));
    return egress_settings_from_json(json_object_get(object, "settings"), &ret_rules->settings,
                                     error);
}

int egress_policy_intercepts(const char *policy, const struct egress_grant *grant,
                             struct error *error) {
    AUTO(network_policy_clear) struct network_policy parsed = {0};
    TRY(network_policy_from_text(policy, &parsed, error));
    return egress_intercepts(&(struct egress_rules){.policy = parsed, .grant = *grant});
}

void egress_rules_clear(struct egress_rules *rules) {
    network_policy_clear(&rules->policy);
    egress_grant_clear(&rules->grant);
    egress_settings_clear(&rules->settings);
}
