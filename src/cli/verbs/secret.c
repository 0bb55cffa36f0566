#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/text/output.h"
#include "cli/text/secret_input.h"
#include "cli/verbs.h"
#include "model/credential.h"

#define COLLECTION "/v1/credential-references"
#define VALUE_NOTES                                                                       \
    "The value is read from standard input or --file, and never from the command line,\n" \
    "where other users could see it. A byte order mark and final line breaks are dropped.\n"

static const struct secret_kind value_kind = {"Value", credential_value_check};

static const struct column columns[] = {
    {.heading = "ID", .path = "credential_reference_id"},
    {.heading = "NAME", .path = "name"},
    {.heading = "PROVIDER", .path = "provider"},
    {.heading = "SANDBOXES", .path = "sandbox_count"},
    {.heading = "UPDATED", .path = "updated_at", .format = cell_time},
    {.heading = "ARN", .path = "secret_arn"},
    {.heading = "ERROR", .path = "last_error"},
    {0},
};

static int request_create(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    AUTO(secret_clear) struct secret value = {0};
    if (!settings->secret_arn)
        TRY(secret_input_read(settings->file, &value_kind, &value, error));

    /* clang-format off */
    json_auto_t *body = json_pack("{s:s, s:s, s:s*, s:s*, s:s}",
        "provider",   credential_provider_name(value.text ? PROVIDER_LOCAL : PROVIDER_AWS),
        "name",       invocation->operands[0],
        "value",      value.text,
        "secret_arn", settings->secret_arn,
        "request_id", request_id_generate().text);
    /* clang-format on */
    json_auto_t *reply = NULL;
    TRY(remote_send(&invocation->remote, "POST", COLLECTION, body, &reply, error));

    output_made(settings, reply, "credential_reference_id");
    return EXIT_SUCCESS;
}

static int find_path(struct remote *remote, const char *text, char **ret_path,
                     struct error *error) {
    struct credential_id id;
    TRY(names_find_credential(remote, text, &id, error));
    *ret_path = text_format(COLLECTION "/%s", id.text);
    return 0;
}

static int request_update(struct invocation *invocation, struct error *error) {
    AUTO_FREE char *path = NULL;
    AUTO(secret_clear) struct secret value = {0};
    TRY(find_path(&invocation->remote, invocation->operands[0], &path, error));
    TRY(secret_input_read(invocation->settings->file, &value_kind, &value, error));

    json_auto_t *body = json_pack("{s:s}", "value", value.text);
    return remote_send(&invocation->remote, "PUT", path, body, NULL, error);
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *credentials = NULL;
    TRY(remote_list(&invocation->remote, COLLECTION, &credentials, error));
    output_list(invocation->settings, columns, credentials);
    return EXIT_SUCCESS;
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    json_auto_t *credentials = NULL;
    const json_t *credential = NULL;
    TRY(remote_list(&invocation->remote, COLLECTION, &credentials, error));
    TRY(names_select(&credential_naming, credentials, invocation->operands[0], &credential, error));
    output_item(invocation->settings, columns, credential);
    return EXIT_SUCCESS;
}

static int delete_one(struct invocation *invocation, const char *text, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(find_path(&invocation->remote, text, &path, error));
    return remote_send(&invocation->remote, "DELETE", path, NULL, NULL, error);
}

static int request_delete(struct invocation *invocation, struct error *error) {
    return invocation_for_each(invocation, delete_one, error);
}

const struct verb secret_verbs[] = {
    {
        .name = "secret create",
        .operands = "NAME",
        .summary = "Store a credential for network policies to use, and print its id",
        .notes = VALUE_NOTES,
        .example = "berth secret create forge --file token.txt",
        .groups = SETTINGS_SECRET_VALUE | SETTINGS_SECRET_ARN | SETTINGS_JSON,
        .request = request_create,
    },
    {
        .name = "secret update",
        .operands = "SECRET",
        .summary = "Give a credential a new value, in running sandboxes too",
        .notes = VALUE_NOTES,
        .example = "berth secret update forge --file token.txt",
        .groups = SETTINGS_SECRET_VALUE,
        .request = request_update,
    },
    {
        .name = "secret ls",
        .summary = "List credentials, newest first; values are never shown",
        .example = "berth secret ls",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "secret inspect",
        .operands = "SECRET",
        .summary = "Describe a credential, without its value",
        .example = "berth secret inspect forge",
        .groups = SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "secret rm",
        .operands = "SECRET...",
        .summary = "Delete credentials that no sandbox's policy names",
        .example = "berth secret rm forge",
        .request = request_delete,
    },
    {0},
};
