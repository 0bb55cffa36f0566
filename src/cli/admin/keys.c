#include "base/text.h"
#include "cli/admin/accounts.h"
#include "cli/text/output.h"

#define KEYS_PATH ADMIN_API "/orgs/%s/api-keys"

static const struct column columns[] = {
    {.heading = "ID", .path = "id"},
    {.heading = "NAME", .path = "name"},
    {.heading = "SURFACES", .path = "allowed_surfaces", .format = cell_words},
    {.heading = "USER", .path = "user_id"},
    {.heading = "USED", .path = "last_used_at", .format = cell_time},
    {.heading = "REVOKED", .path = "revoked_at", .format = cell_time},
    {0},
};

static const struct naming naming = {"key", "", "id", "name", "admin key ls"};

static int check_surfaces(const struct settings *settings, struct error *error) {
    for (size_t i = 0; i < settings->surfaces.count; i++)
        if (text_index(settings->surfaces.items[i], surface_names, SURFACE_COUNT) == SURFACE_COUNT)
            return error_set(error, ERROR_INVALID, "--surface must be native or ecw, not \"%s\"",
                             settings->surfaces.items[i]);
    return 0;
}

static int request_create(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    struct remote *remote = &invocation->remote;
    struct organisation_id organisation;
    struct user_id user = {{0}};
    TRY(account_find_organisation(remote, settings->organisation, &organisation, error));
    if (invocation->operands[1])
        TRY(account_find_user(remote, &organisation, invocation->operands[1], &user, error));

    json_t *surfaces = settings->surfaces.count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < settings->surfaces.count; i++)
        json_array_append_new(surfaces, json_string(settings->surfaces.items[i]));

    /* clang-format off */
    json_auto_t *body = json_pack("{s:s, s:s*, s:o*}",
        "name",             invocation->operands[0],
        "user_id",          *user.text ? user.text : NULL,
        "allowed_surfaces", surfaces);
    /* clang-format on */
    json_auto_t *reply = NULL;
    TRY(account_call(remote, "POST", body, &reply, error, KEYS_PATH, organisation.text));
    output_made(settings, reply, "secret");
    return EXIT_SUCCESS;
}

static int list_keys(struct invocation *invocation, struct organisation_id *ret_organisation,
                     json_t **ret_keys, struct error *error) {
    const struct settings *settings = invocation->settings;
    TRY(account_find_organisation(&invocation->remote, settings->organisation, ret_organisation,
                                  error));
    return account_call(&invocation->remote, "GET", NULL, ret_keys, error, KEYS_PATH "%s",
                        ret_organisation->text, settings->all ? "?include_revoked=true" : "");
}

static int request_list(struct invocation *invocation, struct error *error) {
    struct organisation_id organisation;
    json_auto_t *keys = NULL;
    TRY(list_keys(invocation, &organisation, &keys, error));
    output_list(invocation->settings, columns, keys);
    return EXIT_SUCCESS;
}

/* The message does not quote `text`, which may be the key's secret by mistake. */
static int find_key(const json_t *keys, const char *text, struct key_id *ret_id,
                    struct error *error) {
    if (key_id_parse(text, ret_id, NULL) >= 0)
        return 0;

    int result = names_match(&naming, keys, text, ret_id->text, error);
    if (result == -ERROR_NOT_FOUND)
        return error_set(error, ERROR_NOT_FOUND,
                         "no key in use has that name or id; see \"berth admin key ls\"");
    return result;
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    struct organisation_id organisation;
    struct key_id id;
    json_auto_t *keys = NULL;
    const json_t *key = NULL;
    TRY(list_keys(invocation, &organisation, &keys, error));
    TRY(find_key(keys, invocation->operands[0], &id, error));
    TRY(names_select(&naming, keys, id.text, &key, error));
    output_item(invocation->settings, columns, key);
    return EXIT_SUCCESS;
}

/* All are looked up in one listing, since a revocation could give an ambiguous name a meaning. */
static int request_revoke(struct invocation *invocation, struct error *error) {
    struct organisation_id organisation;
    json_auto_t *keys = NULL;
    TRY(list_keys(invocation, &organisation, &keys, error));

    int status = EXIT_SUCCESS;
    for (char *const *operand = invocation->operands; *operand; operand++) {
        struct key_id id;
        if (find_key(keys, *operand, &id, error) < 0 ||
            account_call(&invocation->remote, "DELETE", NULL, NULL, error, KEYS_PATH "/%s",
                         organisation.text, id.text) < 0)
            invocation_report_one(invocation, error, &status);
    }
    return status;
}

const struct verb key_verbs[] = {
    {
        .name = "admin key create",
        .operands = "NAME [USER]",
        .summary = "Make an API key, and print its secret, which is never shown again",
        .notes = "It acts with the role that USER has at the time; without one, as a member.\n",
        .example = "berth admin key create ci --org acme --surface native",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON,
        .own_flags = "surface",
        .check = check_surfaces,
        .request = request_create,
    },
    {
        .name = "admin key ls",
        .summary = "List an organisation's API keys",
        .example = "berth admin key ls --org acme",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON | SETTINGS_QUIET,
        .own_flags = "all",
        .request = request_list,
    },
    {
        .name = "admin key inspect",
        .operands = "KEY",
        .summary = "Describe an API key, without its secret",
        .example = "berth admin key inspect ci --org acme",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "admin key revoke",
        .aliases = "admin key rm",
        .operands = "KEY...",
        .summary = "Revoke API keys",
        .example = "berth admin key revoke ci --org acme",
        .groups = SETTINGS_ORGANISATION,
        .request = request_revoke,
    },
    {0},
};
