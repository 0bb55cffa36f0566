/* Which file gets which name. Every name on this machine comes from the operands, or from an
 * archive by the rules of base/tar.h. */
#include <libgen.h>
#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_file.h"
#include "cli/text/activity.h"
#include "cli/verbs.h"

#define STANDARD_STREAM "-"

/* The PATH of "SANDBOX:PATH"; NULL for a local one, in which a slash comes before any colon. */
static const char *path_in_sandbox(const char *operand) {
    size_t length = strcspn(operand, ":/");
    if (length == 0 || operand[length] != ':')
        return NULL;
    return operand[length + 1] ? operand + length + 1 : ".";
}

static int find_remote(struct invocation *invocation, const char *operand,
                       struct remote_file *ret_file, struct error *error) {
    AUTO_FREE char *name = text_from_bytes(operand, strcspn(operand, ":"));
    *ret_file = (struct remote_file){&invocation->remote, .user = invocation->settings->user,
                                     .path = path_in_sandbox(operand)};
    return names_find_sandbox(&invocation->remote, name, &ret_file->sandbox, error);
}

static char *folder_of(const char *path) {
    AUTO_FREE char *copy = text_duplicate(path);
    return text_duplicate(dirname(copy));
}

/* "." for a path that has no name of its own, such as "a/.": its content is what is copied. */
static char *name_of(const char *path) {
    AUTO_FREE char *copy = text_duplicate(path);
    const char *name = basename(copy);
    bool is_nameless = text_equal(name, "/") || text_equal(name, "..") || text_equal(name, "~");
    return text_duplicate(is_nameless ? "." : name);
}

static bool ends_with_slash(const char *path) {
    return *path && path[strlen(path) - 1] == '/';
}

static void warn_of_skipped(const char *name) {
    log_warning("left out %s, which is a device, a FIFO or a socket", name);
}

static int not_a_folder(const char *target, struct error *error) {
    return error_set(error, ERROR_CONFLICT, "%s is not a folder", target);
}

/* For a source such as <(command), which has no size, mode or time to keep. */
static int send_bytes(const char *source, struct remote_file target, bool into_folder,
                      struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(AT_FDCWD, source, O_RDONLY | O_NONBLOCK | O_NOCTTY, error));
    AUTO_FREE char *name = name_of(source);
    AUTO_FREE char *inside = text_format("%s/%s", target.path, name);
    target.path = into_folder ? inside : target.path;
    return remote_file_send(&target, false, fd, error);
}

static int send_one(const char *source, struct remote_file target, bool needs_folder,
                    struct error *error) {
    struct stat status;
    if (stat(source, &status) < 0) {
        enum error_code code = errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INTERNAL;
        return error_set(error, code, "cannot copy %s: %s", source, strerrordesc_np(errno));
    }

    bool is_folder = S_ISDIR(status.st_mode);
    enum file_presence presence = TRY(remote_file_examine(&target, error));
    if (presence == FILE_IS_OTHER && (needs_folder || is_folder || ends_with_slash(target.path)))
        return not_a_folder(target.path, error);

    bool into_folder =
        presence == FILE_IS_FOLDER || needs_folder || (!is_folder && ends_with_slash(target.path));
    if (!is_folder && !S_ISREG(status.st_mode))
        return send_bytes(source, target, into_folder, error);

    AUTO_FREE char *name = name_of(into_folder ? source : is_folder ? "." : target.path);
    AUTO_FREE char *parent = folder_of(target.path);
    if (!into_folder && !is_folder)
        target.path = parent;
    return remote_file_send_tree(
        &target, &(struct tar_packing){source, name, .on_skipped = warn_of_skipped}, error);
}

/* Makes the folder if it is missing. */
static int receive_folder(const struct remote_file *source, int parent, const char *name,
                          int open_flags, struct error *error) {
    bool is_new = mkdirat(parent, name, 0777) == 0;
    if (!is_new && errno != EEXIST)
        return error_system(error, "cannot make the folder %s", name);

    AUTO_CLOSE int folder = file_open(parent, name, O_PATH | O_DIRECTORY | open_flags, error);
    if (folder < 0)
        return error->system_errno == ENOTDIR ? not_a_folder(name, error) : folder;

    struct tar_unpacking unpacking = {folder, is_new, .on_skipped = warn_of_skipped};
    int result = remote_file_receive_tree(source, &unpacking, error);
    if (result < 0 && is_new)
        unlinkat(parent, name, AT_REMOVEDIR); /* if nothing came */
    return result;
}

static int receive_file(const struct remote_file *source, const char *folder_path, const char *name,
                        struct error *error) {
    AUTO_CLOSE int folder = TRY(file_open(AT_FDCWD, folder_path, O_PATH | O_DIRECTORY, error));
    return remote_file_receive_tree(source, &(struct tar_unpacking){folder, .only_file = name},
                                    error);
}

/* What is written to, and must not be replaced: /dev/null, a FIFO, /dev/stdout or >(command). */
static bool is_stream(const char *path) {
    struct stat status;
    return text_equal(path, "/dev/stdout") || text_equal(path, "/dev/stderr") ||
           text_after(path, "/dev/fd/") ||
           (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode));
}

/* Only a link to a folder that the user names is followed. Any other may be a trap that an earlier
 * copy from a sandbox has left, and is replaced or refused. */
static int receive_one(const struct remote_file *source, const char *target, bool needs_folder,
                       struct error *error) {
    enum file_presence presence = TRY(remote_file_examine(source, error));
    if (presence == FILE_IS_MISSING)
        return -(int)error->code;

    struct stat status;
    bool exists = stat(target, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        AUTO_FREE char *name = name_of(source->path);
        if (presence != FILE_IS_FOLDER)
            return receive_file(source, target, name, error);

        AUTO_CLOSE int parent = TRY(file_open(AT_FDCWD, target, O_PATH | O_DIRECTORY, error));
        return receive_folder(source, parent, name, O_NOFOLLOW, error);
    }

    if (needs_folder || (presence != FILE_IS_FOLDER && ends_with_slash(target)))
        return not_a_folder(target, error);
    if (presence == FILE_IS_FOLDER)
        return receive_folder(source, AT_FDCWD, target, 0, error);
    if (exists && is_stream(target)) {
        AUTO_CLOSE int fd = TRY(file_open(AT_FDCWD, target, O_WRONLY | O_APPEND | O_NOCTTY, error));
        return remote_file_receive(source, false, fd, error);
    }

    AUTO_FREE char *folder = folder_of(target);
    return receive_file(source, folder, strrchr(target, '/') ? strrchr(target, '/') + 1 : target,
                        error);
}

static int copy_one(struct invocation *invocation, const char *source, const char *target,
                    bool needs_folder, struct error *error) {
    bool as_tar = invocation->settings->as_tar;
    struct remote_file file;
    if (path_in_sandbox(target)) {
        TRY(find_remote(invocation, target, &file, error));
        return text_equal(source, STANDARD_STREAM)
                   ? remote_file_send(&file, as_tar, STDIN_FILENO, error)
                   : send_one(source, file, needs_folder, error);
    }

    TRY(find_remote(invocation, source, &file, error));
    if (!text_equal(target, STANDARD_STREAM))
        return receive_one(&file, target, needs_folder, error);

    int result = remote_file_receive(&file, as_tar, STDOUT_FILENO, error);
    if (result >= 0 || error->system_errno != EPIPE)
        return result;
    invocation->signal = SIGPIPE;
    return error_set(error, ERROR_INTERRUPTED, "nothing reads the output");
}

/* Not beside bytes that the terminal gives or may be shown. */
static int copy_with_progress(struct invocation *invocation, const char *source, const char *target,
                              bool needs_folder, struct error *error) {
    struct stat status;
    bool is_piped = text_equal(target, STANDARD_STREAM) &&
                    (fstat(STDOUT_FILENO, &status) < 0 || !S_ISREG(status.st_mode));
    if (is_piped || text_after(target, "/dev/") ||
        (text_equal(source, STANDARD_STREAM) && isatty(STDIN_FILENO)))
        return copy_one(invocation, source, target, needs_folder, error);

    ACTIVITY("copying %s", source);
    return copy_one(invocation, source, target, needs_folder, error);
}

static int request_copy(struct invocation *invocation, struct error *error) {
    size_t sources = invocation->settings->operands.count - 1;
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < sources; i++) {
        int result = copy_with_progress(invocation, invocation->operands[i],
                                        invocation->operands[sources], sources > 1, error);
        if (result == -ERROR_INTERRUPTED)
            return result;
        if (result < 0)
            invocation_report_one(invocation, error, &status);
    }
    return status;
}

static int check_copy(const struct settings *settings, struct error *error) {
    size_t sources = settings->operands.count - 1;
    const char *target = settings->operands.items[sources];
    bool streams = text_equal(target, STANDARD_STREAM);

    for (size_t i = 0; i < sources; i++) {
        const char *source = settings->operands.items[i];
        streams = streams || text_equal(source, STANDARD_STREAM);
        if (!*source || !*target)
            return error_set(error, ERROR_INVALID, "a path is empty");
        if (!path_in_sandbox(source) == !path_in_sandbox(target))
            return error_set(
                error, ERROR_INVALID,
                "exactly one of \"%s\" and \"%s\" must be SANDBOX:PATH (write ./ before "
                "a local name that has a colon)",
                source, target);
    }
    if (streams && sources > 1)
        return error_set(error, ERROR_INVALID, "\"-\" goes with one SOURCE only");
    if (settings->as_tar && !streams)
        return error_set(error, ERROR_INVALID, "--tar is for a SOURCE or a TARGET that is \"-\"");
    return 0;
}

const struct verb copy_verbs[] = {
    {
        .name = "cp",
        .operands = "SOURCE... TARGET",
        .summary = "Copy files and folders into a sandbox or out of it",
        .notes =
            "One side is SANDBOX:PATH. The other is a path here, or \"-\" for standard input or\n"
            "output. If TARGET is a folder, each SOURCE goes into it; SOURCE/. stands for what\n"
            "a folder holds. Modes, times and links are kept.\n",
        .example = "berth cp ./src build:app",
        .groups = SETTINGS_COPY,
        .check = check_copy,
        .request = request_copy,
        .cleans_up = true,
    },
    {0},
};
