/* The admin token. */
#include <grp.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/endpoints.h"
#include "cli/places.h"
#include "cli/serve/server.h"

/* The file decides, so editing or removing it revokes the token that it had. */
int provide_admin_token(const struct server *server, struct error *error) {
    struct token token;
    int result = endpoints_read_token(server->settings->node.data_directory, &token, error);
    if (result == -ERROR_NOT_FOUND) {
        token = token_generate(TOKEN_MANAGEMENT);
        AUTO_FREE char *line = text_format("%s\n", token.text);
        result = file_replace(server->directory, TOKEN_FILE, line, strlen(line), 0600, FILE_DURABLE,
                              error);
    }
    TRY(result);
    return control_set_admin_token(server->control, &token, error);
}

int share_system_token(const struct server *server, struct error *error) {
    if (geteuid() != 0 || !text_equal(server->settings->node.data_directory, SYSTEM_DATA_DIRECTORY))
        return 0;
    const struct group *group = getgrnam(SYSTEM_GROUP);
    if (!group)
        return 0;

    AUTO_CLOSE int fd = TRY(file_open(server->directory, TOKEN_FILE, O_RDONLY | O_NOFOLLOW, error));
    if (fchown(fd, 0, group->gr_gid) < 0 || fchmod(fd, 0640) < 0)
        return error_system(error, "cannot let the group " SYSTEM_GROUP " read the token");
    return 0;
}
