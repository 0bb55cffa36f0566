#include "node/manifest.h"

#include <sys/stat.h>

#include "base/json.h"
#include "base/text.h"
#include "blob/checksum.h"

/* Raise it when a saved VM's files change their meaning, and keep reading the older ones. */
#define MANIFEST_FORMAT 1

#define damaged(error, ...) \
    error_set_detail(error, ERROR_PRECONDITION, "reason", "snapshot_damaged", __VA_ARGS__)
#define too_new(error, name)                                                       \
    error_set_detail(error, ERROR_PRECONDITION, "reason", "snapshot_incompatible", \
                     "%s is in the format of a newer Berth", name)

/* The rest of machine.json describes the host, and is compared with it instead. */
static char *describe(const struct machine *machine) {
    const struct resources *size = &machine->resources;
    return text_format("%u %u %u %s %s %s", size->vcpu, size->memory_mib, size->disk_mib,
                       machine->root.text, machine->kernel.modules.text, machine->base.text);
}

int manifest_write(const char *home, const char *saved, const struct machine *machine,
                   struct error *error) {
    AUTO_CLOSE int top = TRY(directory_open(AT_FDCWD, home, error));
    AUTO_CLOSE int folder = TRY(directory_open(top, saved, error));
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(folder, ".", &names, error));

    struct checksum sum;
    json_auto_t *files = json_object();
    for (size_t i = 0; i < names.count; i++) {
        TRY(checksum_of_file(folder, names.items[i], &sum, error));
        json_object_set_new(files, names.items[i], json_string(sum.text));
    }

    TRY(checksum_of_file(top, "disk", &sum, error));
    AUTO_FREE char *description = describe(machine);
    json_auto_t *manifest = json_pack("{s:i, s:s, s:s, s:O}", "format", MANIFEST_FORMAT, "machine",
                                      description, "disk", sum.text, "saved", files);
    return json_file_write(folder, MANIFEST_FILE, manifest, FILE_VOLATILE, error);
}

static int blame(const struct error *cause, struct error *error) {
    return error_is_hosts(cause) ? error_copy(error, cause) : damaged(error, "%s", cause->message);
}

int manifest_read_machine(const char *home, struct machine *ret_machine, struct error *error) {
    struct error cause;
    int result = machine_read(AT_FDCWD, home, ret_machine, &cause);
    if (result == -ERROR_UNSUPPORTED)
        return too_new(error, "machine.json");
    return result < 0 ? blame(&cause, error) : 0;
}

static int check_file(const char *home, const char *name, const char *expected,
                      struct error *error) {
    AUTO_FREE char *path = text_format("%s/%s", home, name);
    struct checksum sum;
    struct error cause;
    if (checksum_of_file(AT_FDCWD, path, &sum, &cause) < 0)
        return blame(&cause, error);
    return text_equal(sum.text, expected ?: "")
               ? 0
               : damaged(error, "%s is damaged: it does not match its checksum", path);
}

int manifest_check(const char *home, struct error *error) {
    AUTO_FREE char *path = text_format("%s/saved/" MANIFEST_FILE, home);
    json_auto_t *manifest = NULL;
    struct error cause;
    if (json_file_read(AT_FDCWD, path, &manifest, &cause) < 0)
        return blame(&cause, error);

    json_int_t format = json_integer_value(json_object_get(manifest, "format"));
    if (format > MANIFEST_FORMAT)
        return too_new(error, path);

    const char *expected = NULL;
    const char *disk = NULL;
    json_t *files = NULL;
    if (format < 1 ||
        json_unpack(manifest, "{s:s, s:s, s:o}", "machine", &expected, "disk", &disk, "saved",
                    &files) < 0 ||
        json_object_size(files) == 0)
        return damaged(error, "%s is damaged", path);

    struct machine machine;
    TRY(manifest_read_machine(home, &machine, error));
    AUTO_FREE char *description = describe(&machine);
    if (!text_equal(description, expected))
        return damaged(error, "%s/machine.json is damaged: it is not what was saved", home);

    const char *name = NULL;
    json_t *sum = NULL;
    json_object_foreach(files, name, sum) {
        AUTO_FREE char *inner = text_format("saved/%s", name);
        TRY(check_file(home, inner, json_string_value(sum), error));
    }
    return check_file(home, "disk", disk, error);
}

int manifest_measure(const char *home, struct saved_usage *ret_usage, struct error *error) {
    AUTO_FREE char *path = text_format("%s/saved", home);
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, path, error));
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(folder, ".", &names, error));
    TEXT_LIST_ADD(&names, ".", "../disk", "../machine.json");

    *ret_usage = (struct saved_usage){0};
    for (size_t i = 0; i < names.count; i++) {
        struct stat status;
        if (fstatat(folder, names.items[i], &status, 0) < 0)
            return error_system(error, "cannot examine %s/%s", path, names.items[i]);
        ret_usage->bytes += (uint64_t)status.st_blocks * S_BLKSIZE;
        ret_usage->stamp +=
            ((uint64_t)status.st_ctim.tv_sec << 30) + (uint64_t)status.st_ctim.tv_nsec;
    }
    return 0;
}
