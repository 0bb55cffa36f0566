#include "cli/verbs.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/backup/backup.h"
#include "cli/text/activity.h"
#include "secret/key.h"

static int report(const struct settings *settings, struct error *error) {
    configuration_locate(&settings->configuration, error);
    log_error("%s", error->message);
    return EXIT_FAILURE;
}

static int check_migrate(const struct settings *settings, struct error *error) {
    if (!settings->database_url)
        return error_set(error, ERROR_INVALID,
                         "set DATABASE_URL or --database-url to an empty PostgreSQL database");
    return 0;
}

static int migrate(const struct settings *settings, struct transfer_count *ret_count,
                   struct error *error) {
    const char *path = settings->node.data_directory;
    AUTO_CLOSE int directory = TRY(folder_lock(path, error));
    int place = TRY(records_locate(path, error));
    if (place == RECORDS_NOWHERE)
        return error_set(error, ERROR_NOT_FOUND, "%s has no records; give the server's --data-dir",
                         path);
    if (place != RECORDS_HERE)
        return error_set(error, ERROR_CONFLICT, "the records of %s are in PostgreSQL already",
                         path);
    ACTIVITY("copying the records");
    return records_move(path, settings->database_url, ret_count, error);
}

static int perform_migrate(const struct settings *settings) {
    struct error error;
    struct transfer_count count = {0};
    if (migrate(settings, &count, &error) < 0)
        return report(settings, &error);

    log_info("copied %" PRId64 " rows of %zu tables; start the server with this DATABASE_URL. "
             "%s/" DATABASE_FILE " is no longer used",
             count.rows, count.tables, settings->node.data_directory);
    return EXIT_SUCCESS;
}

static int perform_create(const struct settings *settings) {
    /* SQLite would take a name that starts with "file:" for a URL. */
    const char *given = settings->operands.items[0];
    AUTO_FREE char *folder = text_format("%s%s", text_after(given, "file:") ? "./" : "", given);

    struct error error;
    int has_files = backup_create(settings, folder, &error);
    if (has_files < 0)
        return report(settings, &error);

    log_info("%s has the records and the keys%s", folder,
             has_files ? ", and all files"
                       : ", but nothing from the bucket or from workers' disks");
    return EXIT_SUCCESS;
}

static int perform_restore(const struct settings *settings) {
    struct error error;
    int has_files = backup_restore(settings, settings->operands.items[0], &error);
    if (has_files < 0)
        return report(settings, &error);

    if (has_files)
        log_info("restored; start the server on %s", settings->node.data_directory);
    else
        log_info("restored the records; the servers' --key-file is %s/" KEYS_FOLDER
                 "/" INSTALLATION_KEY_FILE,
                 settings->node.data_directory);
    return EXIT_SUCCESS;
}

const struct verb backup_verbs[] = {
    {
        .name = "backup create",
        .operands = "FOLDER",
        .summary = "Copy an installation into a new folder",
        .notes = "A single host is copied whole, once it is drained and its server stopped.\n"
                 "Of a cluster, which may be running, the records and the key are copied.\n",
        .example = "berth backup create /backups/monday",
        .groups = SETTINGS_RECORDS,
        .perform = perform_create,
    },
    {
        .name = "backup restore",
        .operands = "FOLDER",
        .summary = "Fill an empty data directory from a backup",
        .notes = "With DATABASE_URL the records go into that database, which must be empty too.\n",
        .example = "berth backup restore /backups/monday",
        .groups = SETTINGS_RECORDS,
        .perform = perform_restore,
    },
    {
        .name = "migrate",
        .summary = "Move a stopped server's records from SQLite to PostgreSQL",
        .notes = "The database must be empty. Sandboxes keep running, and the next server adopts "
                 "them.\n",
        .example = "berth migrate --database-url postgresql://berth@db/berth",
        .groups = SETTINGS_RECORDS,
        .check = check_migrate,
        .perform = perform_migrate,
    },
    {0},
};
