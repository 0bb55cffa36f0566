#include "base/file.h"
#include "base/text.h"
#include "cli/backup/backup.h"
#include "cli/text/activity.h"
#include "secret/key.h"

#define DESCRIPTION_SIZE_MAX (4 * KIB)

/* As a server makes it. */
#define DATA_DIRECTORY_MODE 0711

/* Returns whether it has files. */
static int check_backup(int backup, const char *folder, struct error *error) {
    static const char *const needed[] = {BACKUP_FILE, DATABASE_FILE,
                                         KEYS_FOLDER "/" INSTALLATION_KEY_FILE};
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        if (!file_exists(backup, needed[i]))
            return error_set(error, ERROR_INVALID, "%s is not a whole backup: it has no %s", folder,
                             needed[i]);

    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(DESCRIPTION_SIZE_MAX);
    TRY(file_read(backup, BACKUP_FILE, &content, error));
    const char *text = buffer_text(&content);
    json_auto_t *description = json_loads(text_after(text, UTF8_BYTE_ORDER_MARK) ?: text, 0, NULL);
    if (json_integer_value(json_object_get(description, "format")) != BACKUP_FORMAT)
        return error_set(error, ERROR_UNSUPPORTED,
                         "%s/" BACKUP_FILE " is damaged, or was written by a newer Berth", folder);
    return json_is_true(json_object_get(description, "files"));
}

/* Opening the records shows whether they are sound, and of a version that this one knows. */
static int settle_records(const struct settings *settings, struct error *error) {
    const char *path = settings->node.data_directory;
    if (settings->database_url)
        return records_move(path, settings->database_url, &(struct transfer_count){0}, error);

    AUTO(store_free) struct store *store = NULL;
    return store_open(path, &store, error);
}

static int fill(const struct settings *settings, int backup, int directory, struct error *error) {
    TRY(file_replace(directory, RESTORING_FILE, "", 0, 0600, FILE_DURABLE, error));
    TRY(folder_copy(backup, directory, (const char *const[]){BACKUP_FILE, NULL}, error));
    TRY(folder_flush_all(directory, error));
    TRY(settle_records(settings, error));

    static const char *const spent[] = {DATABASE_FILES};
    for (size_t i = 0; settings->database_url && i < ARRAY_SIZE(spent); i++)
        TRY(file_remove_tree(directory, spent[i], error));
    TRY(file_remove_tree(directory, RESTORING_FILE, error));
    return file_sync(directory, ".", error);
}

int backup_restore(const struct settings *settings, const char *folder, struct error *error) {
    AUTO_CLOSE int backup = TRY(directory_open(AT_FDCWD, folder, error));
    bool has_files = TRY(check_backup(backup, folder, error));
    if (!has_files && !settings->database_url)
        return error_set(error, ERROR_INVALID,
                         "%s is a cluster's backup; set DATABASE_URL to an empty database", folder);
    if (settings->database_url)
        TRY(transfer_check_empty(settings->database_url, error));

    AUTO_CLOSE int directory =
        TRY(folder_lock_empty(settings->node.data_directory, DATA_DIRECTORY_MODE, error));
    TRY(folder_check_apart(backup, directory, error));

    ACTIVITY("restoring");
    int result = fill(settings, backup, directory, error);
    if (result < 0)
        folder_empty(directory);
    return result < 0 ? result : has_files;
}
