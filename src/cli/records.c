#include "cli/records.h"

int records_open(const struct settings *settings, struct store **ret_store, struct error *error) {
    if (settings->database_url)
        return store_open_shared(settings->database_url, ret_store, error);
    return store_open(settings->node.data_directory, ret_store, error);
}
