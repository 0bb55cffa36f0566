#include "base/text.h"
#include "cli/client/discovery.h"
#include "cli/places.h"
#include "cli/serve/server.h"
#include "cli/verbs.h"
#include "http/listener.h"
#include "node/survey.h"

#define LEVEL_WIDTH 9
#define TOPIC_WIDTH 16

static const char *const level_names[] = {
    [FINDING_GOOD] = "ok",
    [FINDING_WEAK] = "warning",
    [FINDING_BROKEN] = "broken",
};

static const char *const state_names[] = {
    [SERVER_READY] = "ready",
    [SERVER_STARTING] = "starting",
    [SERVER_STOPPING] = "stopping",
};

/* A finding stays on one line, so that grep finds it whole. */
static void print_row(const char *level, const char *topic, const char *text) {
    AUTO_FREE char *row = text_format("%-*s%-*s %s", LEVEL_WIDTH, level, TOPIC_WIDTH, topic, text);
    text_make_printable(row);
    puts(row);
    fflush(stdout);
}

static void print_finding(void *context, enum finding_level level, const char *topic,
                          const char *text) {
    bool *broken = context;
    *broken |= level == FINDING_BROKEN;
    print_row(level_names[level], topic, text);
}

static int probe_server(const char *directory, struct endpoints *ret_endpoints,
                        struct error *error) {
    AUTO(client_free) struct client *client = NULL;
    TRY(endpoints_read(directory, ret_endpoints, error));
    TRY(client_new(&client, error));
    return discovery_probe(client, ret_endpoints->api, -1, error);
}

/* Returns whether one runs. It is no fault of the host's if none does. */
static bool print_server(const char *directory) {
    AUTO(endpoints_clear) struct endpoints endpoints = {0};
    struct error error = {0};
    int state = probe_server(directory, &endpoints, &error);

    AUTO_FREE char *text = NULL;
    if (state >= 0)
        text = text_format("%s at %s", state_names[state], endpoints.api);
    else if (state == -ERROR_NOT_FOUND)
        text = text_format("none is running on %s; start one with \"berth serve\"", directory);
    else
        text = text_format("none answers for %s (%s)", directory, error.message);
    print_row(state == SERVER_READY ? level_names[FINDING_GOOD] : "note", "server", text);
    return state >= 0;
}

/* A user who only means to be its client would otherwise be told what a server of their own lacks,
 * with no word of the one that runs. */
static void print_system_server(const char *own_directory) {
    AUTO(endpoints_clear) struct endpoints endpoints = {0};
    struct error error = {0};
    if (geteuid() == 0 || text_equal(own_directory, SYSTEM_DATA_DIRECTORY) ||
        endpoints_read(SYSTEM_DATA_DIRECTORY, &endpoints, &error) < 0)
        return;

    struct token token;
    bool admitted = endpoints_read_token(SYSTEM_DATA_DIRECTORY, &token, &error) >= 0;
    AUTO_FREE char *text = text_format(
        "the system's is at %s, and %s. All else here is about a server of your own; \"sudo berth "
        "doctor\" examines that one",
        endpoints.api,
        admitted ? "you may use it" : "the group " SYSTEM_GROUP " may use it, once logged in anew");
    print_row("note", "server", text);
}

static void check_listeners(const struct settings *settings, bool *broken) {
    struct error error;
    struct http_origin origin;
    AUTO_CLOSE int management = http_listen(settings->listen, &origin, &error);
    AUTO_CLOSE int data_plane =
        management < 0 ? -1 : http_listen(settings->data_listen, &origin, &error);
    if (data_plane < 0)
        print_finding(broken, FINDING_BROKEN, management < 0 ? "--listen" : "--data-listen",
                      error.message);
}

static void check_data_directory(const char *path, bool *broken) {
    struct error error;
    struct token token;
    int result = endpoints_read_token(path, &token, &error);
    if (result < 0 && result != -ERROR_NOT_FOUND)
        print_finding(broken, FINDING_BROKEN, "--data-dir", error.message);
}

static void check_egress(const struct settings *settings, bool *broken) {
    struct error error;
    AUTO(operator_egress_clear) struct operator_egress egress = {0};
    if (operator_egress_read(&settings->egress, &egress, &error) < 0)
        print_finding(broken, FINDING_BROKEN, "egress", error.message);
    else if (egress.settings.proxy.resolves)
        print_finding(broken, FINDING_WEAK, "egress",
                      "with --egress-proxy-resolves, only the proxy keeps an allowed name from "
                      "leading to a private address");
}

static void check_settings(const struct settings *settings, bool *broken) {
    struct error error = {0};
    if (check_role(settings, &error) >= 0 && prepare_listeners(settings, &error) >= 0 &&
        check_before_start(settings, &error) >= 0)
        return;
    configuration_locate(&settings->configuration, &error);
    print_finding(broken, FINDING_BROKEN, "settings", error.message);
}

static int perform_doctor(const struct settings *settings) {
    bool broken = false;
    node_survey(&settings->node, print_finding, &broken);
    check_settings(settings, &broken);
    check_egress(settings, &broken);
    if (!print_server(settings->node.data_directory)) {
        print_system_server(settings->node.data_directory);
        check_listeners(settings, &broken);
        check_data_directory(settings->node.data_directory, &broken);
    }
    return broken ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct verb doctor_verbs[] = {
    {
        .name = "doctor",
        .summary = "Say what this host can do, what it lacks, and how to mend that",
        .notes = "Give it the flags that \"berth serve\" would get. It changes nothing.\n"
                 "The exit status is 1 if the server would not start.\n",
        .example = "berth doctor --runtime firecracker",
        .groups = SETTINGS_SERVER,
        .perform = perform_doctor,
    },
    {0},
};
