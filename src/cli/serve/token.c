/* The admin token. */
#include <grp.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client/endpoints.h"
#include "cli/places.h"
#include "cli/serve/server.h"

#define TOKEN_FILE_SIZE_MAX (16 * KIB)

/* It is only read, since it may be shared with other servers, and may not be writable. */
static int read_given_token(const char *path, struct token *ret_token, struct error *error) {
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(TOKEN_FILE_SIZE_MAX);
    TRY(file_read(AT_FDCWD, path, &content, error));

    const char *text = buffer_text(&content);
    AUTO_FREE char *copy = text_duplicate(text_after(text, UTF8_BYTE_ORDER_MARK) ?: text);
    const char *token = text_trim(copy);
    if (!token_has_shape(token, TOKEN_MANAGEMENT))
        return error_set(error, ERROR_INVALID,
                         "%s does not hold a token of 64 lowercase hex digits; "
                         "\"openssl rand -hex 32\" makes one",
                         path);
    text_copy(ret_token->text, sizeof ret_token->text, token);
    return 0;
}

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
static bool holds_the_key(const struct server *server, const char *path) {
    AUTO(key_clear) struct key key = {0};
    return key_read(path, &key, NULL) >= 0 && memcmp(&key, &server->key, sizeof key) == 0;
}

static bool keeps_own_token(const struct settings *settings) {
    return !settings->token_file && text_equal(settings->role, "single");
}

/* The file decides, so editing or removing it revokes the token that it had. */
int provide_admin_token(const struct server *server, struct error *error) {
    const struct settings *settings = server->settings;
    struct token token;
    if (keeps_own_token(settings))
        TRY(read_or_make_token(server, &token, error));
    else if (settings->token_file && holds_the_key(server, settings->token_file))
        return error_set(error, ERROR_INVALID,
                         "--token-file holds the installation's key, which clients must not have; "
                         "\"openssl rand -hex 32\" makes a token");
    else if (settings->token_file)
        TRY(error_wrap(read_given_token(settings->token_file, &token, error), error,
                       "--token-file"));
    else if (text_equal(settings->role, "worker"))
        return 0;
    else
        return error_set(error, ERROR_INVALID,
                         "--role api needs --token-file, with the admin token that all replicas "
                         "share; \"openssl rand -hex 32\" makes one");
    return control_set_admin_token(server->control, &token, error);
}

int share_system_token(const struct server *server, struct error *error) {
    if (!keeps_own_token(server->settings) || geteuid() != 0 ||
        !text_equal(server->settings->node.data_directory, SYSTEM_DATA_DIRECTORY))
        return 0;
    const struct group *group = getgrnam(SYSTEM_GROUP);
    if (!group)
        return 0;

    AUTO_CLOSE int fd = TRY(file_open(server->directory, TOKEN_FILE, O_RDONLY | O_NOFOLLOW, error));
    if (fchown(fd, 0, group->gr_gid) < 0 || fchmod(fd, 0640) < 0)
        return error_system(error, "cannot let the group " SYSTEM_GROUP " read the token");
    return 0;
}
