#include "control/templates.h"

#include "base/text.h"
#include "control/build_queue.h"
#include "control/catalog.h"
#include "control/egress.h"
#include "control/pool_orders.h"
#include "control/tenancy/quotas.h"
#include "model/network_policy.h"
#include "node/releases.h"
#include "store/builds.h"
#include "store/catalog.h"
#include "store/template_owners.h"

int catalog_check_changeable(const char *name, struct error *error) {
    TRY(template_name_check(name, "template", error));
    if (text_equal(name, SEED_TEMPLATE))
        return error_set(error, ERROR_CONFLICT,
                         "the template \"" SEED_TEMPLATE "\" is built in, and follows the server's "
                         "flags; build one of another name from it");
    return 0;
}

static int no_such_template(const char *name, struct error *error) {
    return error_set(error, ERROR_NOT_FOUND, "there is no template \"%s\"", name);
}

int control_get_template(struct control *control, const char *name, struct template *ret_template,
                         struct error *error) {
    TRY(template_name_check(name, "template", error));
    if (!TRY(store_find_template(control->store, name, ret_template, error)))
        return no_such_template(name, error);
    return 0;
}

int control_list_templates(struct control *control, const char *after, size_t limit,
                           struct text_list *names, struct error *error) {
    return store_list_template_names(control->store, after, limit, names, error);
}

/* Returns whether it is there. If not, *ret_template is a new one that is yet to be saved. */
static int find_or_draft(struct control *control, const char *name, struct template *ret_template,
                         struct error *error) {
    if (TRY(store_find_own_template(control->store, name, ret_template, error)))
        return 1;
    TRY(quota_admit_other(control, template_owner(), error));
    if (TRY(store_count_templates(control->store, error)) >= TEMPLATES_MAX)
        return error_set(error, ERROR_QUOTA, "there are %d templates already; delete some",
                         TEMPLATES_MAX);

    text_copy(ret_template->name, sizeof ret_template->name, name);
    ret_template->created_at = clock_wall();
    return 0;
}

static int save(struct control *control, struct template *template, struct error *error) {
    template->updated_at = clock_wall();
    return store_put_template(control->store, template, error);
}

int template_check_caller(const struct caller *caller, const struct template *template,
                          struct error *error) {
    if (template->shared && !caller_is_operator(caller))
        return error_set(
            error, ERROR_FORBIDDEN,
            "template \"%s\" is shared with every organisation, so only an operator can "
            "change it; build one of your own from it",
            template->name);
    return 0;
}

int catalog_check_builder(struct control *control, const struct caller *caller, const char *name,
                          struct error *error) {
    AUTO(template_clear) struct template template = {0};
    TRY(store_find_own_template(control->store, name, &template, error));
    return template_check_caller(caller, &template, error);
}

static int require_no_builds(struct control *control, const char *name, struct error *error) {
    AUTO(build_page_clear) struct build_page builds = {0};
    TRY(store_list_unfinished_builds(control->store, name, 1, &builds, error));
    if (builds.count > 0)
        return error_set(error, ERROR_CONFLICT,
                         "template \"%s\" is being built; cancel %s, or wait for it", name,
                         builds.items[0].id.text);
    return 0;
}

static int begin_change(struct control *control, const struct caller *caller, const char *name,
                        struct transaction *ret_transaction, struct error *error) {
    TRY(catalog_check_changeable(name, error));
    TRY(transaction_begin(control->store, STORE_DURABLE, ret_transaction, error));

    AUTO(template_clear) struct template template = {0};
    TRY(store_find_template(control->store, name, &template, error));
    return template_check_caller(caller, &template, error);
}

/* For a change that may have left something with nothing that names it. */
static int commit_and_collect(struct control *control, struct transaction *transaction,
                              struct error *error) {
    TRY(transaction_commit(transaction, error));
    pool_orders_renew(control);
    build_queue_want_collection(control->builds);
    return 0;
}

static int check_shareable(const struct template *template, struct error *error) {
    AUTO(network_policy_clear) struct network_policy policy = {0};
    TRY(network_policy_from_text(template->network_policy, &policy, error));
    if (policy.credential_rules.count > 0)
        return error_set(error, ERROR_CONFLICT,
                         "template \"%s\" cannot both be shared and have credential rules in its "
                         "network_policy: those would give every organisation your credentials",
                         template->name);
    return 0;
}

static int apply(struct control *control, const struct caller *caller, struct template *template,
                 struct template_change *change, struct error *error) {
    if (change->sets_shared && !caller_is_operator(caller))
        return error_set(error, ERROR_FORBIDDEN,
                         "only operators can say whether a template is shared");

    /* It may be a member's build, which would then be published to all. */
    if (change->sets_shared && change->values.shared && !template->shared)
        TRY(require_no_builds(control, template->name, error));
    if (change->sets_network)
        TRY(egress_check_policy(control, change->values.network_policy, error));

    template_apply(template, change);
    if (template->shared)
        TRY(check_shareable(template, error));
    return save(control, template, error);
}

int control_create_template(struct control *control, const struct caller *caller, const char *name,
                            struct template_change *change, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    AUTO(template_clear) struct template template = {0};
    TRY(catalog_check_changeable(name, error));
    TRY(transaction_begin(control->store, STORE_DURABLE, &transaction, error));
    if (TRY(find_or_draft(control, name, &template, error)))
        return error_set(error, ERROR_CONFLICT, "there is a template \"%s\" already", name);

    TRY(apply(control, caller, &template, change, error));
    return transaction_commit(&transaction, error);
}

int control_update_template(struct control *control, const struct caller *caller, const char *name,
                            struct template_change *change, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    AUTO(template_clear) struct template template = {0};
    TRY(begin_change(control, caller, name, &transaction, error));
    TRY(control_get_template(control, name, &template, error));
    TRY(apply(control, caller, &template, change, error));
    return transaction_commit(&transaction, error);
}

int control_delete_template(struct control *control, const struct caller *caller, const char *name,
                            struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(begin_change(control, caller, name, &transaction, error));
    TRY(require_no_builds(control, name, error));

    AUTO(template_clear) struct template template = {0};
    TRY(control_get_template(control, name, &template, error));
    TRY(pool_orders_require_none(control, name, NULL, error));
    TRY(store_remove_template(control->store, name, error));
    return commit_and_collect(control, &transaction, error);
}

int control_list_releases(struct control *control, const char *template, bool only_tagged,
                          const struct release_record *after, size_t limit,
                          struct release_page *ret_page, struct error *error) {
    return store_list_releases(control->store, template, only_tagged, after, limit, ret_page,
                               error);
}

int control_describe_release(struct control *control, const struct template_release *release,
                             struct release_facts *ret_facts, struct error *error) {
    if (control->phase != CONTROL_READY)
        return error_set(error, ERROR_UNAVAILABLE, "the server is starting or stopping");
    return node_describe_release(control->node, release, ret_facts, error);
}

/* A release that is missing fails a create's precondition, but here it is the resource itself. */
static int find_release(struct control *control, const struct template_reference *reference,
                        struct template_release *ret_release, struct error *error) {
    int result = store_resolve_template(control->store, reference, ret_release, error);
    if (result != -ERROR_PRECONDITION)
        return result;
    error->code = ERROR_NOT_FOUND;
    return -ERROR_NOT_FOUND;
}

int control_find_release(struct control *control, const struct template_reference *reference,
                         struct tag_record *ret_record, struct error *error) {
    *ret_record = (struct tag_record){0};
    if (!*reference->tag) {
        int result = store_resolve_template(control->store, reference, &ret_record->release, error);
        return result == -ERROR_PRECONDITION ? 0 : result < 0 ? result : 1;
    }

    AUTO(tag_list_clear) struct tag_list found = {0};
    TRY(store_list_tags(control->store, reference->name, reference->tag, &found, error));
    if (found.count > 0)
        *ret_record = found.items[0];
    return found.count > 0;
}

int control_list_tags(struct control *control, const char *name, struct tag_list *ret_list,
                      struct error *error) {
    return store_list_tags(control->store, name, NULL, ret_list, error);
}

static int add_tag(struct control *control, const char *name, const char *tag,
                   const struct tag_record *target, struct error *error) {
    struct tag_record record = *target;
    text_copy(record.tag, sizeof record.tag, tag);
    record.tagged_at = clock_wall();
    TRY(store_publish_template(control->store, name, tag, &record.release, error));
    TRY(store_annotate_tag(control->store, name, &record, error));
    if (TRY(store_count_tags(control->store, name, error)) > TEMPLATE_TAGS_MAX)
        return error_set(error, ERROR_QUOTA, "template \"%s\" has %d tags already; delete some",
                         name, TEMPLATE_TAGS_MAX);
    return 0;
}

int control_assign_tags(struct control *control, const struct caller *caller, const char *name,
                        const struct tag_record *target, const struct text_list *tags,
                        struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    AUTO(release_record_clear) struct release_record record = {0};
    TRY(begin_change(control, caller, name, &transaction, error));
    TRY(store_get_release(control->store, name, &target->release.digest, &record, error));

    for (size_t i = 0; i < tags->count; i++) {
        TRY(template_tag_check(tags->items[i], "tags", error));
        TRY(add_tag(control, name, tags->items[i], target, error));
    }
    return commit_and_collect(control, &transaction, error);
}

int control_tag_release(struct control *control, const struct caller *caller,
                        const struct template_reference *reference, const char *tag,
                        struct release_record *ret_record, struct error *error) {
    TRY(template_tag_check(tag, "tag", error));
    AUTO(transaction_end) struct transaction transaction = {0};
    struct template_release release;
    TRY(begin_change(control, caller, reference->name, &transaction, error));
    TRY(find_release(control, reference, &release, error));

    struct tag_record target;
    TRY(control_find_release(control, reference, &target, error));
    TRY(add_tag(control, reference->name, tag, &target, error));
    TRY(store_get_release(control->store, reference->name, &release.digest, ret_record, error));
    return commit_and_collect(control, &transaction, error);
}

int control_delete_tag(struct control *control, const struct caller *caller, const char *name,
                       const char *tag, struct error *error) {
    TRY(template_tag_check(tag, "tag", error));
    struct template_reference reference = {0};
    text_copy(reference.name, sizeof reference.name, name);
    text_copy(reference.tag, sizeof reference.tag, tag);

    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(begin_change(control, caller, name, &transaction, error));
    TRY(find_release(control, &reference, &(struct template_release){0}, error));
    TRY(store_remove_tag(control->store, name, tag, error));
    return commit_and_collect(control, &transaction, error);
}

int control_delete_release(struct control *control, const struct caller *caller,
                           const struct template_reference *reference, struct error *error) {
    AUTO(transaction_end) struct transaction transaction = {0};
    struct template_release release;
    TRY(begin_change(control, caller, reference->name, &transaction, error));
    TRY(find_release(control, reference, &release, error));
    TRY(pool_orders_require_none(control, reference->name, &release.digest, error));
    TRY(store_remove_release(control->store, reference->name, &release.digest, error));
    return commit_and_collect(control, &transaction, error);
}

int catalog_publish(struct control *control, const char *name, const char *description,
                    const struct tag_record *target, const struct text_list *tags,
                    struct error *error) {
    AUTO(template_clear) struct template template = {0};
    TRY(find_or_draft(control, name, &template, error));
    if (!template.description && description && *description)
        template.description = text_duplicate(description);
    TRY(save(control, &template, error));

    for (size_t i = 0; i < tags->count; i++)
        TRY(add_tag(control, name, tags->items[i], target, error));

    unsigned retained = (unsigned)TRY(pool_orders_count_retained(control, name, error));
    return store_prune_releases(control->store, name,
                                MAX(control->settings.builds.untagged_releases, retained), error);
}

int catalog_pin_release(struct control *control, struct sandbox *sandbox, struct error *error) {
    struct template_reference reference;
    TRY(template_reference_parse(sandbox->request.template, &reference, error));

    AUTO(scope_end) struct scope scope = scope_enter(&sandbox->organisation);
    AUTO(transaction_end) struct transaction transaction = {0};
    TRY(transaction_begin(control->store, STORE_LAZY, &transaction, error));
    TRY(store_resolve_template(control->store, &reference, &sandbox->release, error));
    TRY(store_set_sandbox_release(control->store, &sandbox->id, &sandbox->release, error));
    return transaction_commit(&transaction, error);
}

int catalog_inherit_idle(struct control *control, const char *reference, struct idle_policy *policy,
                         struct error *error) {
    struct template_reference parsed;
    AUTO(template_clear) struct template template = {0};
    TRY(template_reference_parse(reference, &parsed, error));
    if (TRY(store_find_template(control->store, parsed.name, &template, error)) &&
        template.has_idle)
        *policy = template.idle;
    return 0;
}
