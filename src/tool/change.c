/* Making folders, removing and renaming. */
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "tool/tool.h"

int command_mkdir(char *const *arguments, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));
    if (flag_is_set(arguments[1]))
        return path_make_folder(path, error);
    return mkdir(path, 0777) < 0 ? error_system(error, "cannot make the folder %.512s", path) : 0;
}

int command_remove(char *const *arguments, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));
    if (text_equal(path, "/"))
        return error_set(error, ERROR_INVALID, "the root folder cannot be removed");

    /* As rm does: whoever writes "a/." means at most what "a" holds. */
    AUTO_FREE char *given = text_duplicate(arguments[0]);
    const char *name = basename(given);
    if (text_equal(name, ".") || text_equal(name, ".."))
        return error_set(error, ERROR_INVALID, "to remove %.512s, give its name, and not \"%s\"",
                         path, name);

    if (remove(path) == 0)
        return 0;
    if (errno != ENOTEMPTY)
        return error_system(error, "cannot remove %.512s", path);
    if (!flag_is_set(arguments[1]))
        return error_set(
            error, ERROR_CONFLICT,
            "the folder %.512s is not empty; set recursive to remove all that it holds", path);
    return error_wrap(file_remove_tree(AT_FDCWD, path, error), error, "emptying %.256s", path);
}

int command_rename(char *const *arguments, struct error *error) {
    AUTO_FREE char *from = NULL;
    AUTO_FREE char *to = NULL;
    TRY(path_resolve(arguments[0], &from, error));
    TRY(path_resolve(arguments[1], &to, error));
    if (rename(from, to) == 0)
        return 0;

    if (errno == EXDEV)
        return error_set(error, ERROR_INVALID,
                         "%.256s and %.256s are on different filesystems; move it with mv", from,
                         to);
    if (errno == EISDIR)
        return error_set(error, ERROR_CONFLICT, "%.512s is a folder already; name the file in it",
                         to);
    return error_system(error, "cannot rename %.256s to %.256s", from, to);
}

int command_create_folder(char *const *arguments, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));

    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return error_set(error, ERROR_CONFLICT, "the folder %.512s exists already", path);
    if (lstat(path, &status) == 0)
        return error_set(error, ERROR_INVALID, "%.512s exists, and is not a folder", path);

    TRY(path_make_folder(path, error));
    return entries_print_one(path, ENTRIES_FULL, error);
}

int command_move(char *const *arguments, struct error *error) {
    AUTO_FREE char *from = NULL;
    AUTO_FREE char *to = NULL;
    TRY(path_resolve(arguments[0], &from, error));
    TRY(path_resolve(arguments[1], &to, error));

    /* First, so that a mistake leaves no folders behind. */
    struct stat status;
    if (lstat(from, &status) < 0)
        return error_system(error, "cannot find %.512s", from);

    AUTO_FREE char *copy = text_duplicate(to);
    TRY(path_make_folder(dirname(copy), error));
    TRY(command_rename((char *[]){from, to, NULL}, error));
    return entries_print_one(to, ENTRIES_FULL, error);
}
