#include "vmm/helpers.h"

#include <libgen.h>

#include "base/file.h"
#include "base/text.h"
#include "vmm/layout.h"

int helper_find(const char *name, char **ret_path, struct error *error) {
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return error_system(error, "cannot find this program's folder in /proc");
    const char *folder = dirname(self);

    AUTO_FREE char *beside = text_format("%s/%s", folder, name);
    if (file_exists(AT_FDCWD, beside)) {
        *ret_path = TAKE_POINTER(beside);
        return 0;
    }

    AUTO_FREE char *installed = text_format("%s/%s/%s", folder, HELPERS_FROM_PROGRAM, name);
    *ret_path = realpath(installed, NULL);
    if (*ret_path)
        return 0;
    if (errno != ENOENT)
        return error_system(error, "cannot reach %s", installed);
    return error_set(error, ERROR_NOT_FOUND,
                     "%s is missing from %s and from %s/%s; install Berth again, or run "
                     "scripts/build",
                     name, folder, folder, HELPERS_FROM_PROGRAM);
}
