#include <ifaddrs.h>

#include "base/log.h"
#include "base/text.h"
#include "node/gateways.h"
#include "vmm/vm_gateway.h"

#define CONFIGURE_PATIENCE (10 * SECOND)
#define COUNT_PATIENCE (2 * SECOND)

void egress_order_clear(struct egress_order *order) {
    free(order->policy);
    egress_grant_clear(&order->grant);
    for (size_t i = 0; i < order->secret_count; i++)
        secret_clear(&order->secrets[i].value);
}

void node_set_egress_hooks(struct node *node, const struct egress_hooks *hooks) {
    node->egress = *hooks;
}

int node_check_network(const struct node *node, struct error *error) {
    return node->host.tap ? 0
                          : error_set(error, ERROR_PRECONDITION, "%s", node->host.no_tap.message);
}

int gateway_connect(struct node *node, const struct sandbox_id *id, struct gateway_link *link,
                    struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    gateway_link_close(link);
    link->socket = TRY(vm_connect_gateway(home.vm, error));
    return 0;
}

int node_list_own_addresses(struct destination_list *list, struct error *error) {
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return error_system(error, "cannot list the host's addresses");

    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        struct destination own = {DESTINATION_IP, .range.prefix = 8 * sizeof(struct address)};
        if (each->ifa_addr && address_from_socket(each->ifa_addr, &own.range.first, NULL))
            destination_list_add(list, &own);
    }
    freeifaddrs(interfaces);
    return 0;
}

int gateway_configure(const struct node *node, const struct home *home,
                      const struct egress_order *order, struct intermediate *prepared,
                      struct error *error) {
    AUTO(destination_list_clear) struct destination_list own = {0};
    TRY(node_list_own_addresses(&own, error));
    struct egress_settings settings = node->settings.egress;
    settings.own = own;
    AUTO(secret_clear) struct secret rules = {
        egress_rules_to_text(order->policy, &order->grant, &settings)};

    AUTO(intermediate_clear) struct intermediate intermediate = {0};
    bool intercepts = TRY(egress_policy_intercepts(order->policy, &order->grant, error));
    if (intercepts && prepared && clock_wall() < prepared->renew_at)
        intermediate = TAKE_STRUCT(*prepared);
    else if (intercepts)
        TRY(authority_issue(node->authority, home->name, &intermediate, error));

    struct gateway_secret secrets[POLICY_CREDENTIALS_MAX];
    for (size_t i = 0; i < order->secret_count; i++)
        secrets[i] =
            (struct gateway_secret){order->secrets[i].id.text, order->secrets[i].value.text};
    struct gateway_message request = {
        GATEWAY_CONFIGURE,
        .configure = {rules.text,
                      {secrets, order->secret_count},
                      intermediate.certificate,
                      intermediate.key.text},
    };

    AUTO(gateway_link_close) struct gateway_link link = GATEWAY_LINK_ON(-1);
    link.socket = TRY(vm_connect_gateway(home->vm, error));
    return gateway_link_ask(&link, &request, deadline_in_scaled(CONFIGURE_PATIENCE), error);
}

static int configure(struct node *node, const struct sandbox_id *id, const struct sandbox_id *model,
                     struct intermediate *prepared, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    AUTO(egress_order_clear) struct egress_order order = {0};
    TRY(node->egress.describe(node->egress.context, model, &order, error));
    return gateway_configure(node, &home, &order, prepared, error);
}

static int replace_gateway(struct node *node, const struct sandbox_id *id, struct vm *vm,
                           struct error *error) {
    struct audit_record record = audit_record_make(
        AUDIT_EGRESS, AUDIT_FAILED, "gateway", NULL,
        "the gateway was lost, with its connections and any records that it still held");
    node->egress.record(node->egress.context, id, &record, 1, NULL, NULL);

    AUTO(buffer_clear) struct buffer log = BUFFER_WITH_LIMIT(HELPERS_LOG_MAX);
    TRY(vm_end_gateway(vm, &log, error));
    helpers_log_repeat(id->text, &log);
    return vm_start_gateway(vm, &node->host, error);
}

/* With `model` NULL, the gateway is not replaced. */
static int apply(struct node *node, const struct sandbox_id *id, const struct sandbox_id *model,
                 struct intermediate *prepared, struct error *error) {
    /* Whoever asks the hook last also configures last. */
    NAME_LOCK_SCOPE(&node->gateway_locks, id->text);
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    AUTO(vm_free) struct vm *vm = NULL;
    int result = vm_open(&node->host, home.vm, &vm, error);
    if (result < 0 || vm->gateway.pid == 0)
        return result == -ERROR_NOT_FOUND ? 0 : result;

    struct error cause;
    if (configure(node, id, model ?: id, prepared, &cause) >= 0)
        return 0;
    if (!model)
        return process_end(&vm->gateway, error);
    if (error_is_shortage(&cause)) {
        process_end(&vm->gateway, NULL);
        return error_copy(error, &cause);
    }

    log_warning("the gateway of %s is being replaced: %s", id->text, cause.message);
    if (replace_gateway(node, id, vm, &cause) >= 0 && configure(node, id, model, NULL, &cause) >= 0)
        return 0;
    TRY(process_end(&vm->gateway, error));

    /* Callers act on the code, so the gateway does not get to choose it. */
    return error_set(error, ERROR_UNAVAILABLE,
                     "the sandbox has no network, as its gateway cannot run: %s", cause.message);
}

int node_apply_egress(struct node *node, const struct sandbox_id *id, struct error *error) {
    return apply(node, id, id, NULL, error);
}

int gateway_assign(struct node *node, const struct sandbox_id *id, struct intermediate *prepared,
                   struct error *error) {
    return apply(node, id, id, prepared, error);
}

int node_refresh_egress(struct node *node, const struct sandbox_id *id, struct error *error) {
    return apply(node, id, NULL, NULL, error);
}

int gateway_provide(struct node *node, const struct sandbox_id *id, const struct sandbox_id *model,
                    struct error *error) {
    struct error cause;
    int result = apply(node, id, model, NULL, &cause);
    if (result != -ERROR_UNAVAILABLE)
        return result < 0 ? error_copy(error, &cause) : 0;
    log_warning("%s: %s", id->text, cause.message);
    return 0;
}

bool node_count_egress(struct node *node, const struct sandbox_id *id,
                       struct gateway_counters *ret_counters) {
    AUTO(gateway_link_close) struct gateway_link link = GATEWAY_LINK_ON(-1);
    bool answered =
        gateway_connect(node, id, &link, NULL) >= 0 &&
        gateway_link_ask(&link, &(struct gateway_message){.type = GATEWAY_READ_COUNTERS},
                         deadline_in_scaled(COUNT_PATIENCE), NULL) >= 0;
    *ret_counters = answered ? link.message.counters : (struct gateway_counters){0};
    return answered;
}
