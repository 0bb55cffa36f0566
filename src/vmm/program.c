#include "vmm/program.h"

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"

#define LOADER_CACHE "/etc/ld.so.cache"

int program_examine(const char *path, struct program *ret_program, struct error *error) {
    AUTO_FREE char *ldd = child_find_program("ldd");
    if (!ldd)
        return error_set(error, ERROR_NOT_FOUND, "ldd is missing; install the package libc-bin");

    AUTO(buffer_clear) struct buffer listing = BUFFER_WITH_LIMIT(64 * KIB);
    char *arguments[] = {ldd, (char *)path, NULL};
    int result = child_run(arguments, &listing, deadline_in_scaled(30 * SECOND), error);

    /* ldd fails for a static program, which needs nothing. */
    if (result < 0 && result != -ERROR_INTERNAL)
        return result;

    /* Lines are "name => /path (0xaddress)", or "/path (0xaddress)" for the loader. */
    *ret_program = (struct program){.path = text_duplicate(path)};
    char *lines = (char *)listing.data;
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *start = strchr(line, '/');
        const char *end = start ? strstr(start, " (0x") : NULL;
        if (end)
            text_list_add_format(&ret_program->libraries, "%.*s", (int)(end - start), start);
    }

    if (ret_program->libraries.count > 0 && file_exists(AT_FDCWD, LOADER_CACHE))
        text_list_add(&ret_program->libraries, LOADER_CACHE);
    return 0;
}

void program_clear(struct program *program) {
    free(TAKE_POINTER(program->path));
    text_list_clear(&program->libraries);
}
