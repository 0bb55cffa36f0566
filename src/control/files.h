/* A sandbox's files. Each call is one run of berth-guest-tool, and counts as access.
 *
 * A path is in any encoding. "~" is the user's home, and a relative path starts where the user's
 * commands do. Besides the errors of control/streams.h:
 *
 *     ERROR_NOT_FOUND      with the resource "path", or with the field "user"
 *     ERROR_FORBIDDEN      the guest's kernel refused the user
 *     ERROR_CONFLICT       it exists already, or a folder is not empty
 *     ERROR_PRECONDITION   the guest's disk is full
 *     ERROR_INVALID        a limit, or the wrong kind of file
 *     ERROR_UNAVAILABLE    the guest did not finish in time; it may have had its effect
 *     ERROR_UNSUPPORTED    the sandbox was booted with a tool that is too old */
#pragma once

#include "control/control.h"
#include "wire/files.h"

#define FILE_READ_BYTES_MAX (16 * MIB)

struct file_access {
    struct control *control;
    struct sandbox_id sandbox;
    const char *user;                      /* NULL for the template's */
    const struct idempotency *idempotency; /* may be NULL; a key counts for a minute */
    int client_socket;                     /* the work is given up if its peer hangs up; or -1 */

    /* Works with root's powers. Paths are still the user's, and so is what is made. */
    bool is_privileged;
};

/* Zeroed, it is empty. */
struct file_entries {
    struct wire_entry *items;
    size_t count;
    struct buffer storage;
};

void file_entries_clear(struct file_entries *entries);
DEFINE_AUTO_VALUE(struct file_entries, file_entries_clear)

/* Gives exactly one entry. */
int control_stat_file(const struct file_access *access, const char *path,
                      struct file_entries *ret_entries, struct error *error);

/* Depth first, by name. `path` is followed if it is a link, and the links in it are not. */
int control_list_files(const struct file_access *access, const char *path, int64_t depth,
                       struct file_entries *ret_entries, struct error *error);

/* Gives fewer bytes only at the file's end. `ret_bytes` starts zeroed. */
int control_read_file(const struct file_access *access, const char *path, int64_t offset,
                      int64_t length, struct buffer *ret_bytes, struct error *error);

/* In order. If one fails, the files that were replaced before it stay, and appends are taken back.
 */
int control_write_files(const struct file_access *access, const struct wire_file_writes *writes,
                        bool parents, struct error *error);

/* With `parents`, a folder that is there already is no error. A replay of these two runs again. */
int control_make_folder(const struct file_access *access, const char *path, bool parents,
                        struct error *error);
int control_remove_file(const struct file_access *access, const char *path, bool recursive,
                        struct error *error);

int control_rename_file(const struct file_access *access, const char *old_path,
                        const char *new_path, struct error *error);

/* ---- Calls that give full entries ---- */

/* As control_stat_file() and control_list_files(). */
int control_describe_file(const struct file_access *access, const char *path,
                          struct file_entries *ret_entries, struct error *error);
int control_describe_folder(const struct file_access *access, const char *path, int64_t depth,
                            struct file_entries *ret_entries, struct error *error);

/* For paths that are absolute and plain. Those that lead nowhere are left out. */
int control_describe_each(const struct file_access *access, const struct text_list *paths,
                          struct file_entries *ret_entries, struct error *error);

/* Both make missing parents, and give the result's entry. For the first, a folder that is there
 * already is ERROR_CONFLICT, and any other file ERROR_INVALID. */
int control_create_folder(const struct file_access *access, const char *path,
                          struct file_entries *ret_entries, struct error *error);
int control_move_file(const struct file_access *access, const char *source, const char *destination,
                      struct file_entries *ret_entries, struct error *error);

/* ---- Transfers of any size ----
 *
 * One waits out a pause or a suspension, and fails if no byte has moved for TRANSFER_PATIENCE. A
 * failure of the guest's may come at any call. */

#define TRANSFER_PATIENCE (15 * MINUTE)

enum transfer_form {
    TRANSFER_FILE,
    TRANSFER_TAR, /* of a tree, as base/tar.h has it; the server only passes it on */
};

struct transfer;

int control_begin_file_download(const struct file_access *access, const char *path,
                                enum transfer_form form, struct transfer **ret_transfer,
                                struct error *error);

/* Of at most `length` bytes of a file. */
int control_begin_part_download(const struct file_access *access, const char *path, uint64_t offset,
                                uint64_t length, struct transfer **ret_transfer,
                                struct error *error);

/* Returns 1 with some bytes, which last until the next call, or 0 once all have come. */
int transfer_read(struct transfer *transfer, struct wire_bytes *ret_bytes, struct error *error);

int control_begin_file_upload(const struct file_access *access, const char *path,
                              enum transfer_form form, bool parents, struct transfer **ret_transfer,
                              struct error *error);

struct file_storing {
    bool is_gzip;              /* the guest inflates it */
    struct text_list metadata; /* names and values in turn, in place of any that the file had */
};

/* An upload that makes parents, and gives even a file that was there to the user. */
int control_begin_file_storing(const struct file_access *access, const char *path,
                               const struct file_storing *storing, struct transfer **ret_transfer,
                               struct error *error);

/* Gathers small pieces into large messages. Call transfer_flush() before waiting for more. */
int transfer_write(struct transfer *transfer, const void *bytes, size_t length,
                   struct error *error);
int transfer_flush(struct transfer *transfer, struct error *error);

/* The upload is done only if this succeeds. The second gives the file's full entry. */
int transfer_finish(struct transfer *transfer, struct error *error);
int transfer_finish_storing(struct transfer *transfer, struct file_entries *ret_entries,
                            struct error *error);

/* An upload that was not finished leaves the old file, or of a tree, the files that came whole. */
void transfer_free(struct transfer *transfer);
DEFINE_AUTO_POINTER(struct transfer, transfer_free)
