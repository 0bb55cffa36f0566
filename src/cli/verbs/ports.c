#include <stdio.h>

#include "base/text.h"
#include "cli/client/names.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "model/exposure.h"

static const struct column columns[] = {
    {.heading = "PORT", .path = "port"},
    {.heading = "STATE", .path = "desired_state"},
    {.heading = "VISIBILITY", .path = "visibility"},
    {.heading = "HOST URL", .path = "host_url"},
    {.heading = "URL", .path = "url"},
    {0},
};

static void make_url_absolute(const struct remote *remote, json_t *exposure) {
    const char *url = remote_text(exposure, "url");
    if (text_after(url, "/"))
        json_object_set_new(exposure, "url",
                            json_sprintf("%s%s", remote->endpoints.data_plane, url));
}

static int check_port(const struct settings *settings, struct error *error) {
    uint16_t port = 0;
    return error_wrap(port_parse(settings->operands.items[1], &port, error), error, "\"%s\"",
                      settings->operands.items[1]);
}

static int change(struct invocation *invocation, const char *action, const json_t *body,
                  json_t **ret_reply, struct error *error) {
    struct sandbox_id id;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));

    AUTO_FREE char *path =
        text_format("/v1/sandboxes/%s/ports/%s/%s", id.text, invocation->operands[1], action);
    return remote_send(&invocation->remote, "POST", path, body, ret_reply, error);
}

static int request_open(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    json_auto_t *body = json_pack("{s:s}", "visibility", settings->public ? "public" : "private");
    json_auto_t *reply = NULL;
    TRY(change(invocation, "open", body, &reply, error));

    json_t *exposure = json_object_get(reply, "exposure");
    make_url_absolute(&invocation->remote, exposure);
    if (settings->json)
        output_json(exposure);
    else
        table_print_fields(columns, exposure, stdout);
    return EXIT_SUCCESS;
}

static int request_close(struct invocation *invocation, struct error *error) {
    TRY(change(invocation, "close", NULL, NULL, error));
    return EXIT_SUCCESS;
}

static int request_list(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct sandbox_id id;
    json_auto_t *reply = NULL;
    TRY(names_find_sandbox(remote, invocation->operands[0], &id, error));
    TRY(remote_get(remote, &reply, error, "/v1/sandboxes/%s/ports", id.text));

    const json_t *exposures = json_object_get(reply, "exposures");
    for (size_t i = 0; i < json_array_size(exposures); i++)
        make_url_absolute(remote, json_array_get(exposures, i));
    output_list(invocation->settings, columns, exposures);
    if (json_object_get(reply, "default_visibility"))
        fputs("All its other ports are public.\n", stderr);
    return EXIT_SUCCESS;
}

const struct verb port_verbs[] = {
    {
        .name = "port open",
        .operands = "SANDBOX PORT",
        .summary = "Make a port public and print its URLs, or make it private again",
        .notes = "A private port takes a token, as \"berth forward\" gets. Every port starts so.\n",
        .example = "berth port open web 8000 --public",
        .groups = SETTINGS_PORT_OPEN | SETTINGS_JSON,
        .check = check_port,
        .request = request_open,
    },
    {
        .name = "port close",
        .operands = "SANDBOX PORT",
        .summary = "Cut a port's connections and refuse new ones, even with a token",
        .example = "berth port close web 8000",
        .check = check_port,
        .request = request_close,
    },
    {
        .name = "port ls",
        .operands = "SANDBOX",
        .summary = "List the ports that were opened or closed",
        .example = "berth port ls web",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {0},
};
