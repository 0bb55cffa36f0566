/* The admin token. */
#include <grp.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client/discovery.h"
#include "cli/client/endpoints.h"
#include "cli/places.h"
#include "cli/serve/server.h"

static int read_or_make_token(const struct server *server, struct token *ret_token,
                              struct error *error) {
    int result = endpoints_read_token(server->settings->node.data_directory, ret_token, error);
    if (result != -ERROR_NOT_FOUND)
        return result;

    *ret_token = token_generate(TOKEN_MANAGEMENT);
    AUTO_FREE char *line = text_format("%s\n", ret_token->text);
    return file_replace(server->directory, TOKEN_FILE, line, strlen(line), 0600, FILE_DURABLE,
                        error);
}

/* Clients are given the token, and must not learn the key by it. */
static bool holds_the_key(const char *path, const struct key *key) {
    AUTO(key_clear) struct key held = {0};
    return key_read(path, &held, NULL) >= 0 && memcmp(&held, key, sizeof held) == 0;
}

static bool keeps_own_token(const struct settings *settings) {
    return !settings->token_file && text_equal(settings->role, "single");
}

int read_given_token(const struct settings *settings, const struct key *key,
                     struct token *ret_token, struct error *error) {
    if (!settings->token_file && text_equal(settings->role, "api"))
        return error_set(error, ERROR_INVALID,
                         "--role api needs --token-file, with the admin token that all replicas "
                         "share; \"openssl rand -hex 32\" makes one");
    if (!settings->token_file)
        return 0;
    if (holds_the_key(settings->token_file, key))
        return error_set(error, ERROR_INVALID,
                         "--token-file holds the installation's key, which clients must not have; "
                         "\"openssl rand -hex 32\" makes a token");
    TRY(error_wrap(endpoints_read_token_file(settings->token_file, ret_token, error), error,
                   "--token-file"));
    return 1;
}

/* The file decides, so editing or removing it revokes the token that it had. */
int provide_admin_token(const struct server *server, struct error *error) {
    struct token token;
    if (keeps_own_token(server->settings))
        TRY(read_or_make_token(server, &token, error));
    else if (!TRY(read_given_token(server->settings, &server->key, &token, error)))
        return 0;
    return control_set_admin_token(server->control, &token, error);
}

int share_system_token(const struct server *server, struct error *error) {
    if (!keeps_own_token(server->settings) || geteuid() != 0 ||
        !discovery_is_system_directory(server->settings->node.data_directory))
        return 0;
    const struct group *group = getgrnam(SYSTEM_GROUP);
    if (!group)
        return 0;

    AUTO_CLOSE int fd = TRY(file_open(server->directory, TOKEN_FILE, O_RDONLY | O_NOFOLLOW, error));
    if (fchown(fd, 0, group->gr_gid) < 0 || fchmod(fd, 0640) < 0)
        return error_system(error, "cannot let the group " SYSTEM_GROUP " read the token");
    return 0;
}
