#include "api/console/xterm.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define MAIN_MODULE "xterm/lib/xterm.js"

/* Version 5 draws with inline styles unless it has this, and the content policy forbids those. */
#define CANVAS_MODULE "xterm-addon-canvas/lib/xterm-addon-canvas.js"

/* Debian's, and those of "npm install --global". */
static const char *const folders[] = {"/usr/share/nodejs", "/usr/local/lib/node_modules",
                                      "/usr/lib/node_modules"};

static int open_packages(struct error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        AUTO_FREE char *path = text_format("%s/" MAIN_MODULE, folders[i]);
        if (file_exists(AT_FDCWD, path))
            return directory_open(AT_FDCWD, folders[i], error);
    }
    return error_set(error, ERROR_NOT_FOUND,
                     "xterm.js is not installed on the server; Debian has it as node-xterm");
}

bool xterm_is_installed(void) {
    AUTO_CLOSE int packages = open_packages(NULL);
    return packages >= 0;
}

/* Leaves out tests and source maps, and any name that would need escaping. */
static bool is_module(const char *path) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-/";
    return text_equal(path + strspn(path, plain), ".js");
}

static int append_module(int packages, const char *path, struct buffer *script,
                         struct error *error) {
    buffer_append_format(script, "\"%s\": function (module, exports, require) {\n", path);
    TRY(file_read(packages, path, script, error));
    buffer_append_text(script, "\n},\n");
    return 0;
}

/* Follows no link to a folder, so it cannot go round in circles. */
static int append_folder(int packages, const char *folder, struct buffer *script,
                         struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(packages, folder, &names, error));

    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, names.items[i]);
        struct stat status;
        if (fstatat(packages, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
            TRY(append_folder(packages, path, script, error));
        else if (is_module(path))
            TRY(append_module(packages, path, script, error));
    }
    return 0;
}

int xterm_read_modules(struct buffer *script, struct error *error) {
    AUTO_CLOSE int packages = TRY(open_packages(error));
    buffer_append_text(script, "export default {\n");
    TRY(append_folder(packages, "xterm/lib", script, error));
    if (file_exists(packages, CANVAS_MODULE))
        TRY(append_module(packages, CANVAS_MODULE, script, error));
    buffer_append_text(script, "};\n");
    return script->failed ? error_set(error, ERROR_INTERNAL, "xterm.js is too large") : 0;
}

int xterm_read_style(struct buffer *style, struct error *error) {
    static const char newer[] = "xterm/css/xterm.css";
    AUTO_CLOSE int packages = TRY(open_packages(error));
    return file_read(packages, file_exists(packages, newer) ? newer : "xterm/lib/xterm.css", style,
                     error);
}
