#include "api/e2b/address.h"
#include "base/text.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

/* Nothing is special between single quotes, so only a quote itself has to step outside. */
static void print_export(const char *name, const char *value) {
    printf("export %s='", name);
    for (; *value; value++)
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    puts("'");
}

static int request_env(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;

    /* A token that is refused is easier to understand here than in an SDK's exception. */
    TRY(remote_check_token(remote, error));

    /* For any URL or domain that they are not given, E2B's SDKs turn to E2B's own. */
    AUTO_FREE char *key = text_format(E2B_KEY_PREFIX "%s", remote->token);
    const struct {
        const char *name;
        const char *value;
    } variables[] = {
        {API_URL_VARIABLE, remote->endpoints.api},
        {DATA_PLANE_URL_VARIABLE, remote->endpoints.data_plane},
        {TOKEN_VARIABLE, remote->token},
        {"E2B_API_URL", remote->endpoints.api},
        {"E2B_SANDBOX_URL", remote->endpoints.data_plane},
        {"E2B_VOLUME_API_URL", remote->endpoints.data_plane},
        {"E2B_API_KEY", key},
        {"E2B_DOMAIN", "localhost"},
        {"BERTH_SERVER_CA", invocation->settings->server_ca},
        {"NODE_EXTRA_CA_CERTS", invocation->settings->server_ca},
    };

    json_auto_t *object = json_object();
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
        if (!variables[i].value)
            continue;
        if (invocation->settings->json)
            json_object_set_new(object, variables[i].name, json_string(variables[i].value));
        else
            print_export(variables[i].name, variables[i].value);
    }
    if (invocation->settings->json)
        output_json(object);
    return EXIT_SUCCESS;
}

const struct verb env_verbs[] = {
    {
        .name = "env",
        .summary = "Print the variables that point SPACE's and E2B's clients at the server",
        .notes = "Set them with: eval \"$(berth env)\". They include the admin token.\n",
        .example = "berth env --json",
        .groups = SETTINGS_JSON,
        .request = request_env,
    },
    {0},
};
