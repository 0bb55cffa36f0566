#include "cli/egress_flags.h"

#include "base/text.h"
#include "cli/text/user_json.h"

int destinations_from_flag(const char *flag, const struct text_list *items,
                           struct destination_list *list, struct error *error) {
    for (size_t i = 0; i < items->count; i++) {
        AUTO_FREE char *copy = text_duplicate(items->items[i]);
        char *rest = copy;
        for (char *text; (text = strsep(&rest, ","));) {
            struct destination destination;
            TRY(error_wrap(destination_parse(text_trim(text), &destination, error), error, "%s",
                           flag));
            if (list->count == DESTINATIONS_MAX)
                return error_set(error, ERROR_INVALID, "%s has over %d destinations", flag,
                                 DESTINATIONS_MAX);
            destination_list_add(list, &destination);
        }
    }
    return 0;
}

/* JSON that is given as it is, or as @FILE. */
struct json_flag {
    char *text;
    char *name; /* for errors */
};

static void json_flag_clear(struct json_flag *flag) {
    free(flag->text);
    free(flag->name);
}
DEFINE_AUTO_VALUE(struct json_flag, json_flag_clear)

static int json_flag_read(const char *flag, const char *variable, const char *value,
                          struct json_flag *ret_flag, struct error *error) {
    const char *path = text_after(value ?: "", "@");
    if (!path) {
        *ret_flag = (struct json_flag){text_duplicate(value ?: ""), text_duplicate(variable)};
        return 0;
    }
    ret_flag->name = text_format("%s: %s", flag, path);
    return error_wrap(user_json_read_text(path, &ret_flag->text, error), error, "%s", flag);
}

static int read_settings(const struct egress_flags *flags, struct egress_settings *settings,
                         struct error *error) {
    TRY(destinations_from_flag("--egress-open", &flags->opened, &settings->opened, error));
    if (destination_list_has_names(&settings->opened))
        return error_set(error, ERROR_INVALID,
                         "--egress-open takes addresses and ranges, not names");
    TRY(destinations_from_flag("--egress-deny", &flags->denied, &settings->denied, error));
    TRY(destinations_from_flag("--egress-no-proxy", &flags->unproxied, &settings->unproxied,
                               error));

    if (flags->proxy)
        TRY(error_wrap(egress_proxy_parse(flags->proxy, &settings->proxy, error), error,
                       "--egress-proxy"));
    else if (flags->proxy_resolves)
        return error_set(error, ERROR_INVALID, "--egress-proxy-resolves needs --egress-proxy");
    settings->proxy.resolves = flags->proxy_resolves;
    settings->connections_max = flags->connections;

    AUTO(json_flag_clear) struct json_flag exemptions = {0};
    TRY(json_flag_read("--tls-exemptions", "SPACE_TLS_INTERCEPTION_EXEMPTIONS", flags->exemptions,
                       &exemptions, error));
    return egress_exemptions_parse(exemptions.text, exemptions.name, &settings->exemptions, error);
}

int operator_egress_read(const struct egress_flags *flags, struct operator_egress *ret_egress,
                         struct error *error) {
    TRY(read_settings(flags, &ret_egress->settings, error));

    AUTO(json_flag_clear) struct json_flag profiles = {0};
    TRY(json_flag_read("--egress-profiles", "SPACE_EGRESS_PROFILES", flags->profiles, &profiles,
                       error));
    TRY(egress_profiles_parse(profiles.text, profiles.name, &ret_egress->profiles, error));
    if (!flags->seed_policy)
        return 0;
    return error_wrap(
        network_policy_normalize(flags->seed_policy, "policy", &ret_egress->seed_policy, error),
        error, "--seed-network-policy");
}

void operator_egress_clear(struct operator_egress *egress) {
    egress_settings_clear(&egress->settings);
    egress_profiles_clear(&egress->profiles);
    free(TAKE_POINTER(egress->seed_policy));
}
