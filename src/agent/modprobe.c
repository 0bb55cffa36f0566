#include "agent/modprobe.h"

#include <fnmatch.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"

#define IMAGES_MODPROBE "/sbin/modprobe"
#define INDEX_SIZE_MAX (8 * MIB)
#define INIT_COMPRESSED_FILE 4 /* MODULE_INIT_COMPRESSED_FILE, since Linux 5.17 */

bool modprobe_is_wanted(int count, char **arguments) {
    return count == 4 && text_equal(arguments[1], "-q") && text_equal(arguments[2], "--");
}

/* In the names of modules the two are the same. Inside brackets, a hyphen makes a range. */
static char *with_underscores(const char *name, size_t length) {
    char *copy = text_from_bytes(name, length);
    bool in_brackets = false;
    for (char *each = copy; *each; each++) {
        in_brackets = *each == '[' || (in_brackets && *each != ']');
        if (*each == '-' && !in_brackets)
            *each = '_';
    }
    return copy;
}

static int load_file(int folder, const char *path, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(folder, path, O_RDONLY, error));
    int flags = text_equal(strrchr(path, '.') ?: "", ".ko") ? 0 : INIT_COMPRESSED_FILE;
    if (syscall(SYS_finit_module, fd, "", flags) < 0 && errno != EEXIST)
        return error_system(error, "cannot load %s", path);
    return 0;
}

/* A line of modules.dep is a file and all that it needs, in the reverse of the order to load them.
 */
static int load_line(int folder, char *line, struct error *error) {
    AUTO(text_list_clear) struct text_list files = {0};
    for (char *file; (file = strsep(&line, ": "));)
        if (*file)
            text_list_add(&files, file);

    for (size_t i = files.count; i-- > 0;)
        TRY(load_file(folder, files.items[i], error));
    return 0;
}

/* Returns 0 if no module has this name. */
static int load_by_name(int folder, const char *name, struct error *error) {
    AUTO(buffer_clear) struct buffer index = BUFFER_WITH_LIMIT(INDEX_SIZE_MAX);
    TRY(file_read(folder, "modules.dep", &index, error));
    for (char *rest = (char *)index.data, *line; (line = strsep(&rest, "\n"));) {
        const char *slash = memrchr(line, '/', strcspn(line, ":"));
        const char *file = slash ? slash + 1 : line;
        AUTO_FREE char *module = with_underscores(file, strcspn(file, "."));
        if (*module && text_equal(module, name)) {
            TRY(load_line(folder, line, error));
            return 1;
        }
    }
    return 0;
}

/* A line of modules.alias is "alias PATTERN MODULE". Of several that match, one may do. */
static int load_by_alias(int folder, const char *name, struct error *error) {
    AUTO(buffer_clear) struct buffer index = BUFFER_WITH_LIMIT(INDEX_SIZE_MAX);
    TRY(file_read(folder, "modules.alias", &index, error));

    bool loaded = false;
    for (char *rest = (char *)index.data, *line; (line = strsep(&rest, "\n"));) {
        const char *words = text_after(line, "alias ");
        const char *space = words ? strchr(words, ' ') : NULL;
        AUTO_FREE char *pattern = space ? with_underscores(words, (size_t)(space - words)) : NULL;
        if (pattern && fnmatch(pattern, name, 0) == 0)
            loaded |= load_by_name(folder, space + 1, NULL) > 0;
    }
    return loaded ? 0 : error_set(error, ERROR_NOT_FOUND, "cannot load a module for %s", name);
}

int modprobe_run(char **arguments, struct error *error) {
    arguments[0] = IMAGES_MODPROBE;
    execv(IMAGES_MODPROBE, arguments);

    struct utsname system;
    uname(&system);
    AUTO_FREE char *path = text_format("/lib/modules/%s", system.release);
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, path, error));
    AUTO_FREE char *name = with_underscores(arguments[3], strlen(arguments[3]));
    return TRY(load_by_name(folder, name, error)) ? 0 : load_by_alias(folder, name, error);
}
