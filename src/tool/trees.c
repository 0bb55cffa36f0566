/* Whole trees, as tar archives. */
#include "base/file.h"
#include "base/tar.h"
#include "base/text.h"
#include "tool/tool.h"

int command_pack(char *const *arguments, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));

    struct stat status;
    if (stat(path, &status) < 0)
        return error_system(error, "cannot find %.512s", path);
    struct tar_packing packing = {path, .name = S_ISDIR(status.st_mode) ? "." : basename(path),
                                  .spares_cache = true};
    return tar_pack(&packing, STDOUT_FILENO, error);
}

static int unpack_input(const struct tar_unpacking *unpacking, struct error *error) {
    AUTO(tar_reader_free) struct tar_reader *reader = NULL;
    struct tar_reading reading = {STDIN_FILENO, .decompresses = true, .spares_cache = true};
    TRY(tar_reader_new(&reading, &reader, error));
    return tar_unpack(unpacking, tar_reader_source(reader), error);
}

int command_unpack(char *const *arguments, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(path_resolve(arguments[0], &path, error));

    bool is_new = !file_exists(AT_FDCWD, path);
    if (is_new && flag_is_set(arguments[1]))
        TRY(path_make_folder(path, error));

    AUTO_CLOSE int folder = TRY(file_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, error));
    struct tar_unpacking unpacking = {folder, .folder_is_new = is_new, .keeps_privileges = true};
    TRY(error_wrap(unpack_input(&unpacking, error), error, "unpacking in %.256s", path));
    return host_skip_rest(error);
}
