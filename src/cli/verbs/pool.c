#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "model/pool_rule.h"
#include "oci/reference.h"

#define POOLS_ROUTE "/admin/api/v1/warm-pools"
#define POLICIES_ROUTE "/admin/api/v1/warm-pool-policies"

static const struct column columns[] = {
    {.heading = "ID", .path = "id"},
    {.heading = "TEMPLATE", .path = "template_name"},
    {.heading = "RELEASE", .path = "release"},
    {.heading = "SIZE", .path = "size"},
    {.heading = "BOUNDS", .path = "bounds"},
    {.heading = "TARGET", .path = "target_ready_slots"},
    {.heading = "READY", .path = "ready_slots"},
    {.heading = "WARMING", .path = "warming_slots"},
    {.heading = "HITS", .path = "hits"},
    {.heading = "MISSES", .path = "misses"},
    {.heading = "OBSTACLE", .path = "obstacle"},
    {0},
};

static int number_in(const json_t *pool, const char *key) {
    return (int)json_integer_value(json_object_get(pool, key));
}

/* Of the pool or its policy; "" if it exists by demand alone. */
static const char *id_of(const json_t *pool) {
    return *remote_text(pool, "id") ? remote_text(pool, "id") : remote_text(pool, "policy_id");
}

static bool is_enabled(const json_t *pool) {
    return json_is_true(json_object_get(pool, "enabled"));
}

static json_t *row_for(json_t *pool) {
    const char *digits = text_after(remote_text(pool, "resolved_content_hash"), DIGEST_PREFIX);
    bool follows = digits && !*remote_text(pool, "content_hash");

    /* clang-format off */
    json_t *row = json_pack("{s:s, s:o, s:o, s:o}",
        "id",      id_of(pool),
        "release", json_sprintf("%.12s%s", digits ?: "", follows ? " (latest)" : ""),
        "size",    json_sprintf("%d/%d/%d", number_in(pool, "vcpu"), number_in(pool, "memory_mib"),
                                number_in(pool, "disk_mib")),
        "bounds",  json_sprintf("%d-%d", number_in(pool, "min_ready_slots"),
                                number_in(pool, "max_ready_slots")));
    /* clang-format on */
    json_object_update_missing(row, pool);
    return row;
}

static int request_list(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    json_auto_t *pools = NULL;
    TRY(remote_list(&invocation->remote, POOLS_ROUTE, &pools, error));

    json_auto_t *rows = json_array();
    const char *previous = "";
    for (size_t i = 0; i < json_array_size(pools); i++) {
        json_t *pool = json_array_get(pools, i);
        bool has_new_id = *id_of(pool) && !text_equal(id_of(pool), previous);
        if (is_enabled(pool) && (has_new_id || !settings->quiet))
            json_array_append_new(rows, row_for(pool));
        previous = id_of(pool);
    }
    output_list(settings, columns, settings->json ? pools : rows);
    return EXIT_SUCCESS;
}

/* What "pool set" is to say. The server limits the numbers. */
struct wish {
    struct template_reference template;
    bool is_policy;
    uint64_t least;
    uint64_t most;
};

static int parse_wish(const struct settings *settings, struct wish *wish, struct error *error) {
    const char *count = settings->operands.items[1];
    AUTO_FREE char *copy = text_duplicate(count);
    char *most = copy;
    const char *least = strsep(&most, "-");
    wish->is_policy = most != NULL;
    if (!text_to_unsigned(least, INT32_MAX, &wish->least) ||
        !text_to_unsigned(most ?: least, INT32_MAX, &wish->most) || wish->least > wish->most)
        return error_set(error, ERROR_INVALID,
                         "COUNT must be a number such as 4 or a range such as 2-16, not \"%s\"",
                         count);

    TRY(template_reference_parse(settings->operands.items[0], &wish->template, error));
    if (wish->is_policy && strpbrk(settings->operands.items[0], ":@"))
        return error_set(error, ERROR_INVALID,
                         "a range covers a template's newest releases, so give only its name");
    if (*wish->template.tag && !text_equal(wish->template.tag, TEMPLATE_DEFAULT_TAG))
        return error_set(error, ERROR_INVALID,
                         "a pool can follow only the tag \"" TEMPLATE_DEFAULT_TAG "\"; for another "
                         "release give NAME@sha256:DIGEST, from \"berth template ls\"");
    if (!wish->is_policy && settings->pool_releases > 0)
        return error_set(error, ERROR_INVALID, "--releases needs a range, such as %s-%s", count,
                         count);
    return 0;
}

static int check_set(const struct settings *settings, struct error *error) {
    return parse_wish(settings, &(struct wish){0}, error);
}

static json_t *body_for(const struct settings *settings, const struct wish *wish) {
    struct resources size = resources_with_defaults(
        (struct resources){settings->vcpu, settings->memory_mib, settings->disk_mib});
    const char *digits = wish->template.digest.text;

    /* clang-format off */
    json_t *body = wish->is_policy
        ? json_pack("{s:i, s:i, s:i}",
            "min_ready_slots",    (int)wish->least,
            "max_ready_slots",    (int)wish->most,
            "retain_releases",    settings->pool_releases ?: 1)
        : json_pack("{s:i, s:o*}",
            "target_ready_slots", (int)wish->least,
            "content_hash",       *digits ? json_sprintf(DIGEST_PREFIX "%s", digits) : NULL);
    json_object_update_new(body, json_pack("{s:s, s:i, s:i, s:i, s:i, s:i}",
        "template_name",     wish->template.name,
        "vcpu",              size.vcpu,
        "memory_mib",        size.memory_mib,
        "disk_mib",          size.disk_mib,
        "refill_per_tick",   settings->pool_refill,
        "max_warming_slots", settings->pool_warming));
    /* clang-format on */
    return body;
}

static int request_set(struct invocation *invocation, struct error *error) {
    struct wish wish = {0};
    TRY(parse_wish(invocation->settings, &wish, error));

    json_auto_t *body = body_for(invocation->settings, &wish);
    json_auto_t *reply = NULL;
    TRY(remote_send(&invocation->remote, "PUT", wish.is_policy ? POLICIES_ROUTE : POOLS_ROUTE, body,
                    &reply, error));

    output_made(invocation->settings, reply, "id");
    return EXIT_SUCCESS;
}

/* NULL unless `id` is a pool's or a policy's. */
static char *path_of(const char *id) {
    if (pool_id_parse(id, &(struct pool_id){0}, NULL) >= 0)
        return text_format(POOLS_ROUTE "/%s", id);
    if (policy_id_parse(id, &(struct policy_id){0}, NULL) >= 0)
        return text_format(POLICIES_ROUTE "/%s", id);
    return NULL;
}

/* A policy is listed once for each release that it covers. */
static int disable_by_start(struct remote *remote, const json_t *pools, const char *text,
                            struct error *error) {
    json_auto_t *ids = json_array();
    const char *previous = "";
    for (size_t i = 0; i < json_array_size(pools); i++) {
        const json_t *pool = json_array_get(pools, i);
        if (is_enabled(pool) && !text_equal(id_of(pool), TAKE(previous, id_of(pool))))
            json_array_append_new(ids, json_pack("{s:s}", "id", id_of(pool)));
    }

    char id[ID_TEXT_SIZE];
    const struct naming naming = {"pool", text_after(text, "policy_") ? "policy_" : "pool_", "id",
                                  "id", "pool ls"};
    TRY(names_match(&naming, ids, text, id, error));
    AUTO_FREE char *path = path_of(id);
    return remote_send(remote, "DELETE", path, NULL, NULL, error);
}

static int disable_all_of(struct remote *remote, const char *template, struct error *error) {
    json_auto_t *pools = NULL;
    TRY(remote_list(remote, POOLS_ROUTE, &pools, error));

    bool found = false;
    for (size_t i = 0; i < json_array_size(pools); i++) {
        const json_t *pool = json_array_get(pools, i);
        AUTO_FREE char *path = path_of(id_of(pool));
        if (path && is_enabled(pool) && text_equal(remote_text(pool, "template_name"), template)) {
            TRY(remote_send(remote, "DELETE", path, NULL, NULL, error));
            found = true;
        }
    }
    return found ? 0 : disable_by_start(remote, pools, template, error);
}

static int disable_one(struct invocation *invocation, const char *text, struct error *error) {
    AUTO_FREE char *path = path_of(text);
    return path ? remote_send(&invocation->remote, "DELETE", path, NULL, NULL, error)
                : disable_all_of(&invocation->remote, text, error);
}

static int request_disable(struct invocation *invocation, struct error *error) {
    return invocation_for_each(invocation, disable_one, error);
}

const struct verb pool_verbs[] = {
    {
        .name = "pool ls",
        .summary = "List the warm pools, whose VMs are ready before a create asks",
        .notes = "One with no ID exists by demand alone. SIZE is vCPUs/memory/disk, in MiB.\n",
        .example = "berth pool ls",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "pool set",
        .operands = "TEMPLATE COUNT",
        .summary = "Say how many VMs of a template and size to keep ready, and print the id",
        .notes = "A COUNT such as 4 is kept of NAME's latest release, or of NAME@sha256:DIGEST.\n"
                 "With 0 none is, whatever the demand. A range such as 2-16 is a policy: demand\n"
                 "sizes a pool within it for each of NAME's newest releases.\n",
        .example = "berth pool set web 4 --memory 1024",
        .groups = SETTINGS_POOL | SETTINGS_JSON,
        .check = check_set,
        .request = request_set,
    },
    {
        .name = "pool rm",
        .operands = "POOL...",
        .summary = "Disable pools and policies, which leaves their VMs to demand",
        .notes = "A POOL is an id, or a template's name for all that are set for it.\n",
        .example = "berth pool rm web",
        .request = request_disable,
    },
    {0},
};
