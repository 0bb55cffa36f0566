#include "cli/admin/accounts.h"
#include "cli/text/output.h"

#define PASSWORD_NOTES                                                                        \
    "A password is read from --password-file, and never from the command line, where other\n" \
    "users could see it. With \"-\" it is read from standard input, or asked for.\n"

static const struct column columns[] = {
    {.heading = "ID", .path = "id"},
    {.heading = "EMAIL", .path = "email"},
    {.heading = "NAME", .path = "display_name"},
    {.heading = "ROLE", .path = "role"},
    {.heading = "PASSWORD", .path = "password_login_configured"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {0},
};

static int read_password(const struct settings *settings, struct secret *ret_password,
                         struct error *error) {
    if (!settings->password_file)
        return 0;
    return account_read_password(settings->password_file, "Password", true, ret_password, error);
}

static int request_create(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    const char *email = invocation->operands[0];
    struct organisation_id organisation;
    AUTO(secret_clear) struct secret password = {0};
    TRY(account_find_organisation(&invocation->remote, settings->organisation, &organisation,
                                  error));
    TRY(read_password(settings, &password, error));

    /* clang-format off */
    json_auto_t *body = json_pack("{s:s, s:s, s:s, s:s*}",
        "email",        email,
        "display_name", settings->display_name ?: email,
        "role",         settings->user_role ?: role_names[ROLE_MEMBER],
        "password",     password.text);
    /* clang-format on */
    json_auto_t *reply = NULL;
    TRY(account_call(&invocation->remote, "POST", body, &reply, error, ADMIN_API "/orgs/%s/users",
                     organisation.text));
    output_made(settings, reply, "id");
    return EXIT_SUCCESS;
}

static int list_users(struct invocation *invocation, json_t **ret_users, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct organisation_id organisation;
    TRY(account_find_organisation(remote, invocation->settings->organisation, &organisation,
                                  error));
    return account_call(remote, "GET", NULL, ret_users, error, ADMIN_API "/orgs/%s/users",
                        organisation.text);
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *users = NULL;
    TRY(list_users(invocation, &users, error));
    output_list(invocation->settings, columns, users);
    return EXIT_SUCCESS;
}

static int find_user(struct invocation *invocation, const char *text, struct user_id *ret_id,
                     struct error *error) {
    struct remote *remote = &invocation->remote;
    struct organisation_id organisation;
    TRY(account_find_organisation(remote, invocation->settings->organisation, &organisation,
                                  error));
    return account_find_user(remote, &organisation, text, ret_id, error);
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    struct user_id id;
    json_auto_t *users = NULL;
    const json_t *user = NULL;
    TRY(find_user(invocation, invocation->operands[0], &id, error));
    TRY(list_users(invocation, &users, error));
    TRY(names_select(&user_naming, users, id.text, &user, error));
    output_item(invocation->settings, columns, user);
    return EXIT_SUCCESS;
}

static int check_update(const struct settings *settings, struct error *error) {
    if (!settings->display_name && !settings->user_role && !settings->password_file)
        return error_set(error, ERROR_INVALID, "no flag says what to change");
    return 0;
}

static int request_update(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    struct user_id id;
    AUTO(secret_clear) struct secret password = {0};
    TRY(find_user(invocation, invocation->operands[0], &id, error));
    TRY(read_password(settings, &password, error));

    /* clang-format off */
    json_auto_t *body = json_pack("{s:s*, s:s*, s:s*}",
        "display_name", settings->display_name,
        "role",         settings->user_role,
        "password",     password.text);
    /* clang-format on */
    return account_call(&invocation->remote, "PATCH", body, NULL, error, ADMIN_API "/users/%s",
                        id.text);
}

static int delete_one(struct invocation *invocation, const char *text, struct error *error) {
    struct user_id id;
    TRY(find_user(invocation, text, &id, error));
    return account_call(&invocation->remote, "DELETE", NULL, NULL, error, ADMIN_API "/users/%s",
                        id.text);
}

static int request_delete(struct invocation *invocation, struct error *error) {
    return invocation_for_each(invocation, delete_one, error);
}

const struct verb user_verbs[] = {
    {
        .name = "admin user create",
        .operands = "EMAIL",
        .summary = "Make a user, who is a member by default, and print their id",
        .notes = PASSWORD_NOTES "A user without one acts only through keys.\n",
        .example = "berth admin user create ada@example.com --org acme --password-file -",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON,
        .own_flags = "role display-name password-file",
        .request = request_create,
    },
    {
        .name = "admin user ls",
        .summary = "List an organisation's users",
        .example = "berth admin user ls --org acme",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "admin user inspect",
        .operands = "USER",
        .summary = "Describe a user",
        .example = "berth admin user inspect ada@example.com --org acme",
        .groups = SETTINGS_ORGANISATION | SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "admin user update",
        .operands = "USER",
        .summary = "Change a user's role, name or password",
        .notes = PASSWORD_NOTES "A new one ends the user's other logins.\n",
        .example = "berth admin user update root@local --password-file -",
        .groups = SETTINGS_ORGANISATION,
        .own_flags = "role display-name password-file",
        .check = check_update,
        .request = request_update,
    },
    {
        .name = "admin user rm",
        .operands = "USER...",
        .summary = "Delete users, end their logins and revoke their keys",
        .example = "berth admin user rm ada@example.com --org acme",
        .groups = SETTINGS_ORGANISATION,
        .request = request_delete,
    },
    {0},
};
