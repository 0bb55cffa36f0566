#include "cli/client/endpoints.h"

#include "base/file.h"
#include "base/text.h"
#include "base/user_text.h"
#include "http/client_trust.h"
#include "http/client_url.h"

void endpoints_clear(struct endpoints *endpoints) {
    free(TAKE_POINTER(endpoints->api));
    free(TAKE_POINTER(endpoints->data_plane));
}

/* A local client reaches a wildcard address through loopback. */
static char *local_url(const char *url) {
    int scheme = (int)strcspn(url, ":");
    const char *port = text_after(url + scheme, "://0.0.0.0:");
    if (port)
        return text_format("%.*s://127.0.0.1:%s", scheme, url, port);

    port = text_after(url + scheme, "://[::]:");
    return port ? text_format("%.*s://[::1]:%s", scheme, url, port) : text_duplicate(url);
}

int endpoints_write(int directory, const char *api, const char *data_plane, struct error *error) {
    AUTO_FREE char *local_api = local_url(api);
    AUTO_FREE char *local_data_plane = local_url(data_plane);
    AUTO_FREE char *text = text_format(API_URL_VARIABLE "=%s\n" DATA_PLANE_URL_VARIABLE "=%s\n",
                                       local_api, local_data_plane);
    TRY(file_replace(directory, ENDPOINTS_FILE, text, strlen(text), 0644, FILE_VOLATILE, error));

    AUTO_CLOSE int fd = TRY(file_open(directory, ENDPOINTS_FILE, O_WRONLY, error));
    if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
        return error_system(error, "cannot lock " ENDPOINTS_FILE);
    return TAKE_FD(fd);
}

/* Only someone who may write the file can hold this lock. */
static int check_held(const char *path, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(AT_FDCWD, path, O_RDONLY, error));
    struct flock lock = {.l_type = F_RDLCK};
    if (fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_WRLCK)
        return error_set(error, ERROR_NOT_FOUND, "the server that wrote %s has ended", path);
    return 0;
}

static int read_text(const char *path, char **ret_text, struct error *error) {
    if (!file_exists(AT_FDCWD, path) && errno == ENOENT)
        return error_set(error, ERROR_NOT_FOUND, "there is no %s", path);
    return user_text_read(path, ret_text, error);
}

static int find_url(const char *text, const char *key, char **ret_url, struct error *error) {
    AUTO_FREE char *copy = text_duplicate(text);
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "\r\n");
        char *name = strsep(&value, "=");
        if (value && text_equal(text_trim(name), key))
            return error_wrap(client_url_normalize(text_trim(value), ret_url, error), error, "%s",
                              key);
    }
    return error_set(error, ERROR_INVALID, "it has no %s", key);
}

int endpoints_read(const char *directory, struct endpoints *ret_endpoints, struct error *error) {
    AUTO_FREE char *path = text_format("%s/" ENDPOINTS_FILE, directory);
    AUTO_FREE char *text = NULL;
    TRY(read_text(path, &text, error));
    TRY(check_held(path, error));

    int result = find_url(text, API_URL_VARIABLE, &ret_endpoints->api, error);
    if (result >= 0)
        result = find_url(text, DATA_PLANE_URL_VARIABLE, &ret_endpoints->data_plane, error);
    TRY(error_wrap(result, error, "reading %s", path));

    AUTO_FREE char *key = text_format("%s/" PUBLIC_KEY_FILE, directory);
    if (text_after(ret_endpoints->api, "https://") && file_exists(AT_FDCWD, key)) {
        client_trust_key(ret_endpoints->api, key);
        client_trust_key(ret_endpoints->data_plane, key);
    }
    return 0;
}

static int parse_token(char *text, const char *path, const char *remedy, struct token *ret_token,
                       struct error *error) {
    const char *token = user_text_trim(text);
    if (!token_has_shape(token, TOKEN_MANAGEMENT))
        return error_set(error, ERROR_INVALID,
                         "%s does not hold a token of 64 lowercase hex digits; %s", path, remedy);
    text_copy(ret_token->text, sizeof ret_token->text, token);
    return 0;
}

int endpoints_read_token(const char *directory, struct token *ret_token, struct error *error) {
    AUTO_FREE char *path = text_format("%s/" TOKEN_FILE, directory);
    AUTO_FREE char *text = NULL;
    TRY(read_text(path, &text, error));
    return parse_token(text, path, "remove it, and the next server writes a new one", ret_token,
                       error);
}

int endpoints_read_token_file(const char *path, struct token *ret_token, struct error *error) {
    AUTO_FREE char *text = NULL;
    TRY(user_text_read(path, &text, error));
    return parse_token(text, path, "\"openssl rand -hex 32\" makes one", ret_token, error);
}
