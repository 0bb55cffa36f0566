#include "base/text.h"
#include "cli/admin/accounts.h"
#include "cli/text/output.h"

static const struct column columns[] = {
    {.heading = "ID", .path = "id"},
    {.heading = "SLUG", .path = "slug"},
    {.heading = "NAME", .path = "name"},
    {.heading = "STATE", .path = "state"},
    {.heading = "RATE", .path = "rate_limit.requests_per_second"},
    {.heading = "BURST", .path = "rate_limit.burst"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {0},
};

static int request_create(struct invocation *invocation, struct error *error) {
    const char *slug = invocation->operands[0];
    json_auto_t *body =
        json_pack("{s:s, s:s}", "slug", slug, "name", invocation->settings->display_name ?: slug);
    json_auto_t *reply = NULL;
    TRY(account_call(&invocation->remote, "POST", body, &reply, error, ADMIN_API "/orgs"));
    output_made(invocation->settings, reply, "id");
    return EXIT_SUCCESS;
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *organisations = NULL;
    TRY(account_call(&invocation->remote, "GET", NULL, &organisations, error, ADMIN_API "/orgs"));
    output_list(invocation->settings, columns, organisations);
    return EXIT_SUCCESS;
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    json_auto_t *organisations = NULL;
    const json_t *organisation = NULL;
    TRY(account_call(&invocation->remote, "GET", NULL, &organisations, error, ADMIN_API "/orgs"));
    TRY(names_select(&organisation_naming, organisations, invocation->operands[0], &organisation,
                     error));
    output_item(invocation->settings, columns, organisation);
    return EXIT_SUCCESS;
}

static int send_to(struct remote *remote, const char *text, const char *method, const json_t *body,
                   struct error *error) {
    struct organisation_id id;
    TRY(account_find_organisation(remote, text, &id, error));
    return account_call(remote, method, body, NULL, error, ADMIN_API "/orgs/%s", id.text);
}

static int request_rename(struct invocation *invocation, struct error *error) {
    json_auto_t *body = json_pack("{s:s, s:s*}", "slug", invocation->operands[1], "name",
                                  invocation->settings->display_name);
    return send_to(&invocation->remote, invocation->operands[0], "PATCH", body, error);
}

static int parse_rate(const char *text, const char *operand, struct error *error) {
    uint64_t value = 0;
    if (!text_to_unsigned(text, RATE_MAX, &value) || value == 0)
        return error_set(error, ERROR_INVALID, "%s must be a whole number from 1 to %d, not \"%s\"",
                         operand, RATE_MAX, text);
    return (int)value;
}

static int request_limit(struct invocation *invocation, struct error *error) {
    const char *rate_text = invocation->operands[1];
    const char *burst_text = invocation->operands[2];
    json_t *limit = NULL;
    if (burst_text || !text_equal(rate_text, "none")) {
        int rate = TRY(parse_rate(rate_text, "RATE", error));
        int burst = TRY(parse_rate(burst_text ?: rate_text, "BURST", error));
        limit = json_pack("{s:i, s:i}", "requests_per_second", rate, "burst", burst);
    }

    json_auto_t *body = json_pack("{s:o?}", "rate_limit", limit);
    return send_to(&invocation->remote, invocation->operands[0], "PATCH", body, error);
}

static int delete_one(struct invocation *invocation, const char *text, struct error *error) {
    return send_to(&invocation->remote, text, "DELETE", NULL, error);
}

static int request_delete(struct invocation *invocation, struct error *error) {
    return invocation_for_each(invocation, delete_one, error);
}

const struct verb organisation_verbs[] = {
    {
        .name = "admin org create",
        .operands = "SLUG",
        .summary = "Make an organisation, and print its id",
        .example = "berth admin org create acme --display-name 'Acme Ltd'",
        .groups = SETTINGS_JSON,
        .own_flags = "display-name",
        .request = request_create,
    },
    {
        .name = "admin org ls",
        .summary = "List organisations",
        .example = "berth admin org ls",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "admin org inspect",
        .operands = "ORG",
        .summary = "Describe an organisation",
        .example = "berth admin org inspect acme",
        .groups = SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "admin org rename",
        .operands = "ORG SLUG",
        .summary = "Give an organisation another slug or name",
        .example = "berth admin org rename acme apex --display-name 'Apex Ltd'",
        .own_flags = "display-name",
        .request = request_rename,
    },
    {
        .name = "admin org limit",
        .operands = "ORG RATE [BURST]",
        .summary = "Limit an organisation's requests a second",
        .notes = "A RATE of \"none\" removes the limit. BURST is one second's worth by default.\n"
                 "Each API replica counts by itself.\n",
        .example = "berth admin org limit acme 50 200",
        .request = request_limit,
    },
    {
        .name = "admin org rm",
        .operands = "ORG...",
        .summary = "Delete organisations, and erase all that they own",
        .notes =
            "Keys and logins stop at once. Each is listed as deleting until the rest is gone.\n",
        .example = "berth admin org rm acme",
        .request = request_delete,
    },
    {0},
};
