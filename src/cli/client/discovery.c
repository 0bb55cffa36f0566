#include "cli/client/discovery.h"

#include <ctype.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/places.h"
#include "cli/settings.h"
#include "cli/signals.h"
#include "cli/text/activity.h"
#include "http/client_url.h"

#define PROBE_TIMEOUT (10 * SECOND)
#define PROBE_INTERVAL 100

/* For a server that was launched a moment ago to listen, and then to build its images. */
#define LISTEN_PATIENCE (3 * SECOND)
#define START_PATIENCE (30 * MINUTE)

struct search {
    struct remote *remote;
    struct endpoints given; /* by the variables; either may be NULL */
    struct text_list directories;
    struct text_list token_files; /* for each of them; "" if its token is in it */
    size_t found_in;              /* their index, unless the variables said everything */
};

static void search_clear(struct search *search) {
    endpoints_clear(&search->given);
    text_list_clear(&search->directories);
    text_list_clear(&search->token_files);
}
DEFINE_AUTO_VALUE(struct search, search_clear)

int discovery_probe(struct client *client, const char *url, int cancel_fd, struct error *error) {
    AUTO_FREE char *probe = text_format("%s/readyz", url);
    const struct client_request request = {
        .method = "GET",
        .url = probe,
        .deadline = deadline_in_scaled(PROBE_TIMEOUT),
        .cancel_fd = cancel_fd,
    };
    AUTO(client_reply_clear) struct client_reply reply = {0};
    TRY(client_perform(client, &request, &reply, error));

    const char *text = buffer_text(&reply.body);
    if (reply.status == 200 && text_after(text, "ok"))
        return SERVER_READY;
    if (reply.status == 503 && text_after(text, "starting"))
        return SERVER_STARTING;
    if (reply.status == 503 && text_after(text, "draining"))
        return SERVER_STOPPING;
    return error_set(error, ERROR_PROTOCOL, "%s does not answer as a Berth server does (HTTP %ld)",
                     probe, reply.status);
}

static int read_url_variable(const char *name, char **ret_url, struct error *error) {
    AUTO_FREE char *value = text_duplicate(settings_variable(name));
    if (!value)
        return 0;
    return error_wrap(client_url_normalize(text_trim(value), ret_url, error), error, "%s", name);
}

static int read_token_variable(char **ret_token, struct error *error) {
    AUTO_FREE char *value = text_duplicate(settings_variable(TOKEN_VARIABLE));
    if (!value)
        return 0;

    const char *token = text_trim(value);
    for (const char *at = token; *at; at++)
        if (!isgraph((unsigned char)*at))
            return error_set(error, ERROR_INVALID, TOKEN_VARIABLE " must be one word of ASCII");
    *ret_token = text_duplicate(token);
    return 0;
}

static void add_directory(struct search *search, const struct configuration *file,
                          const char *fallback) {
    AUTO_FREE char *directory = configuration_get_path(file, "data-dir");
    AUTO_FREE char *token_file = configuration_get_path(file, "token-file");
    if (!directory && !fallback)
        return;
    text_list_add(&search->directories, directory ?: fallback);
    text_list_add(&search->token_files, token_file ?: "");
}

bool discovery_is_system_directory(const char *directory) {
    AUTO(configuration_clear) struct configuration file = {0};
    configuration_read(SYSTEM_CONFIGURATION, true, &file, NULL);
    AUTO_FREE char *moved = configuration_get_path(&file, "data-dir");
    return text_equal(directory, SYSTEM_DATA_DIRECTORY) || (moved && text_equal(directory, moved));
}

static void list_directories(const struct settings *settings, struct search *search) {
    AUTO(configuration_clear) struct configuration system = {0};
    if (settings->server_directory) {
        add_directory(search, &(struct configuration){0}, settings->server_directory);
        return;
    }

    AUTO_FREE char *own = places_data_directory();
    add_directory(search, &settings->configuration, own);
    if (geteuid() == 0 || configuration_get(&settings->configuration, "data-dir"))
        return;
    if (!settings->configuration_path)
        configuration_read(SYSTEM_CONFIGURATION, true, &system, NULL);
    add_directory(search, &system, SYSTEM_DATA_DIRECTORY);
}

/* Returns the state of the server there, as discovery_probe() does. */
static int try_endpoints(struct remote *remote, const char *api, const char *data_plane,
                         struct error *error) {
    endpoints_clear(&remote->endpoints);
    remote->endpoints = (struct endpoints){text_duplicate(api), text_duplicate(data_plane)};

    int state = TRY(discovery_probe(remote->client, api, remote->cancel_fd, error));
    if (state == SERVER_STOPPING)
        return error_set(error, ERROR_UNAVAILABLE, "the server at %s is stopping", api);
    return state;
}

static int try_directory(struct search *search, size_t index, struct error *error) {
    AUTO(endpoints_clear) struct endpoints local = {0};
    TRY(endpoints_read(search->directories.items[index], &local, error));
    if (search->given.api && !text_equal(search->given.api, local.api))
        return error_set(error, ERROR_NOT_FOUND, "the local server is at %s", local.api);

    search->found_in = index;
    return try_endpoints(search->remote, local.api, search->given.data_plane ?: local.data_plane,
                         error);
}

static bool means_absent(int result) {
    return result == -ERROR_NOT_FOUND || result == -ERROR_UNAVAILABLE ||
           result == -ERROR_DISCONNECTED;
}

/* The variables may be those of `berth env`, and name a local server. */
static void learn_local_keys(const struct search *search) {
    for (size_t i = 0; i < search->directories.count; i++) {
        AUTO(endpoints_clear) struct endpoints local = {0};
        endpoints_read(search->directories.items[i], &local, &(struct error){0});
    }
}

static int try_once(struct search *search, struct error *error) {
    const struct endpoints *given = &search->given;
    if (given->api && given->data_plane && search->remote->token) {
        if (text_after(given->api, "https://"))
            learn_local_keys(search);
        return try_endpoints(search->remote, given->api, given->data_plane, error);
    }

    int result = -ERROR_NOT_FOUND;
    for (size_t i = 0; i < search->directories.count && means_absent(result); i++)
        result = try_directory(search, i, error);
    return result;
}

static int explain_absence(const struct search *search, struct error *error) {
    const struct endpoints *given = &search->given;
    if (given->api && error->code == ERROR_NOT_FOUND)
        return error_set(error, ERROR_NOT_FOUND,
                         API_URL_VARIABLE " does not name the local server (%s), so " TOKEN_VARIABLE
                                          " and " DATA_PLANE_URL_VARIABLE " must both be set",
                         error->message);
    return error_set(error, ERROR_UNAVAILABLE,
                     "no server answers (%s); start one with \"berth serve\", or name one with "
                     "--data-dir or " API_URL_VARIABLE,
                     error->message);
}

static int wait_until_ready(struct search *search, struct error *error) {
    struct deadline to_listen = deadline_in_scaled(LISTEN_PATIENCE);
    struct deadline to_start = deadline_in_scaled(START_PATIENCE);

    ACTIVITY("waiting for the server");
    for (bool announced = false;;) {
        int state = try_once(search, error);
        if (state == SERVER_READY || (state < 0 && !means_absent(state)))
            return state;
        if (search->remote->given_up)
            return error_set(error, ERROR_UNAVAILABLE, "no server is ready");
        if (state < 0 && deadline_passed(to_listen))
            return explain_absence(search, error);
        if (deadline_passed(to_start))
            return error_set(error, ERROR_TIMED_OUT, "the server is still starting; see its log");

        if (state == SERVER_STARTING && !TAKE(announced, true))
            log_info("waiting for the server, which is still starting; a first start builds "
                     "images, and takes a few minutes");
        TRY(signals_sleep(search->remote->cancel_fd, PROBE_INTERVAL, error));
    }
}

static int read_local_token(const struct search *search, char **ret_token, struct error *error) {
    const char *directory = search->directories.items[search->found_in];
    const char *file = search->token_files.items[search->found_in];
    struct token token;
    int result = *file ? endpoints_read_token_file(file, &token, error)
                       : endpoints_read_token(directory, &token, error);
    if (result < 0 && error->system_errno == EACCES)
        return error_set(error, ERROR_FORBIDDEN, "%s; %s, or set " TOKEN_VARIABLE, error->message,
                         !*file && discovery_is_system_directory(directory)
                             ? "join the group " SYSTEM_GROUP
                             : "run as the server's user");
    if (result == -ERROR_NOT_FOUND)
        return error_set(error, ERROR_NOT_FOUND,
                         "%s; for a server with --token-file, set " TOKEN_VARIABLE
                         " to what that holds",
                         error->message);
    TRY(result);

    *ret_token = text_duplicate(token.text);
    return 0;
}

int discovery_find(struct remote *remote, const struct settings *settings, struct error *error) {
    AUTO(search_clear) struct search search = {.remote = remote};
    TRY(read_url_variable(API_URL_VARIABLE, &search.given.api, error));
    TRY(read_url_variable(DATA_PLANE_URL_VARIABLE, &search.given.data_plane, error));
    TRY(read_token_variable(&remote->token, error));
    list_directories(settings, &search);

    TRY(wait_until_ready(&search, error));
    return remote->token ? 0 : read_local_token(&search, &remote->token, error);
}
