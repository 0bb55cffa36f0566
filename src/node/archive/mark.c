#include "node/archive/mark.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#define MARK_FILE "archived"

static char *path_in(const char *folder) {
    return text_format("%s/" MARK_FILE, folder);
}

int mark_write(const char *folder, const struct archive_item *item, struct error *error) {
    AUTO_CLOSE int fd = TRY(directory_open(AT_FDCWD, folder, error));
    json_auto_t *mark = json_pack("{s:s, s:s, s:s}", "id", item->id.text, "organisation",
                                  item->organisation.text, "name", item->name);
    return json_file_write(fd, MARK_FILE, mark, FILE_VOLATILE, error);
}

bool mark_read(const char *folder, struct archive_item *ret_item) {
    AUTO_FREE char *path = path_in(folder);
    json_auto_t *mark = NULL;
    *ret_item = (struct archive_item){0};
    return json_file_read(AT_FDCWD, path, &mark, NULL) >= 0 &&
           json_copy_text(mark, "id", ret_item->id.text, ID_TEXT_SIZE) &&
           json_copy_text(mark, "organisation", ret_item->organisation.text, ID_TEXT_SIZE) &&
           json_copy_text(mark, "name", ret_item->name, sizeof ret_item->name);
}

void mark_touch(const char *folder) {
    AUTO_FREE char *path = path_in(folder);
    utimensat(AT_FDCWD, path, NULL, 0);
}

bool mark_confirm(const char *folder, const struct archive_item *item) {
    struct archive_item marked;
    if (!mark_read(folder, &marked) || !text_equal(marked.id.text, item->id.text))
        return false;
    mark_touch(folder);
    return true;
}

int64_t mark_used_at(const char *folder) {
    AUTO_FREE char *path = path_in(folder);
    struct stat status;
    return stat(path, &status) < 0 ? INT64_MAX : status.st_mtim.tv_sec * SECOND;
}

int mark_drop(const char *folder, struct error *error) {
    AUTO_FREE char *path = path_in(folder);
    if (unlink(path) < 0)
        return errno == ENOENT ? 0 : error_system(error, "cannot remove %s", path);
    return file_sync(AT_FDCWD, folder, error);
}
