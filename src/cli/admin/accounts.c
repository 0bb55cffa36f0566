/* Logging in and out. */
#include "cli/admin/accounts.h"

#include "base/text.h"
#include "cli/text/output.h"

static int request_login(struct invocation *invocation, struct error *error) {
    /* Given one, even an empty one, the search for the server does not need the admin token. */
    if (!settings_variable(TOKEN_VARIABLE))
        invocation->remote.token = text_duplicate("");
    TRY(invocation_connect(invocation, error));

    AUTO(secret_clear) struct secret password = {0};
    TRY(account_read_password(invocation->settings->password_file, "Password", false, &password,
                              error));

    json_auto_t *body =
        json_pack("{s:s, s:s}", "email", invocation->operands[0], "password", password.text);
    json_auto_t *reply = NULL;
    int result =
        account_call(&invocation->remote, "POST", body, &reply, error, AUTH_API "/sessions");
    if (result == -ERROR_UNAUTHORIZED && account_password_is_padded(password.text))
        return error_set(error, ERROR_UNAUTHORIZED,
                         "%s; the password that was read has a second line or a space at an end",
                         error->message);
    TRY(result);
    output_made(invocation->settings, reply, "token");
    return EXIT_SUCCESS;
}

static int request_logout(struct invocation *invocation, struct error *error) {
    return account_call(&invocation->remote, "DELETE", NULL, NULL, error, AUTH_API "/session");
}

static int request_whoami(struct invocation *invocation, struct error *error) {
    static const struct column columns[] = {
        {.heading = "USER", .path = "user.email"},
        {.heading = "ORG", .path = "org.slug"},
        {.heading = "ROLE", .path = "role"},
        {.heading = "OPERATOR", .path = "is_operator"},
        {0},
    };
    json_auto_t *reply = NULL;
    TRY(account_call(&invocation->remote, "GET", NULL, &reply, error, AUTH_API "/me"));
    if (invocation->settings->json)
        output_json(reply);
    else
        table_print_fields(columns, reply, stdout);
    return EXIT_SUCCESS;
}

static int request_password(struct invocation *invocation, struct error *error) {
    const char *file = invocation->settings->password_file;
    if ((!file || text_equal(file, "-")) && !isatty(STDIN_FILENO))
        return error_set(error, ERROR_INVALID,
                         "standard input gives the current password, so the new one needs "
                         "--password-file");

    AUTO(secret_clear) struct secret current = {0};
    AUTO(secret_clear) struct secret password = {0};
    TRY(account_read_password(NULL, "Current password", false, &current, error));
    TRY(account_read_password(file, "New password", true, &password, error));

    json_auto_t *body =
        json_pack("{s:s, s:s}", "current_password", current.text, "password", password.text);
    return account_call(&invocation->remote, "PUT", body, NULL, error, AUTH_API "/password");
}

const struct verb account_verbs[] = {
    {
        .name = "admin login",
        .operands = "EMAIL",
        .summary = "Log in, and print a token that lasts 7 days",
        .notes = "The password is read from standard input or --password-file. The other verbs\n"
                 "take the token from " TOKEN_VARIABLE ".\n",
        .example = "berth admin login ada@example.com",
        .groups = SETTINGS_JSON,
        .own_flags = "password-file",
        .request = request_login,
        .connects_late = true,
    },
    {
        .name = "admin logout",
        .summary = "End the login whose token is in " TOKEN_VARIABLE,
        .example = "berth admin logout",
        .request = request_logout,
    },
    {
        .name = "admin whoami",
        .summary = "Show whose the token is, and its role",
        .example = "berth admin whoami",
        .groups = SETTINGS_JSON,
        .request = request_whoami,
    },
    {
        .name = "admin password",
        .summary = "Change your own password, and end your other logins",
        .notes = "A terminal is asked for both passwords. Otherwise the current one is read from\n"
                 "standard input, and the new one from --password-file.\n",
        .example = "berth admin password",
        .own_flags = "password-file",
        .request = request_password,
    },
    {0},
};
