#include "store/exposures.h"

#include "store/database.h"

#define SELECT_EXPOSURES \
    "SELECT port, is_open, is_public, created_at, updated_at FROM exposures WHERE sandbox_id = $1"

static struct exposure read_exposure(struct rows *rows) {
    struct exposure exposure = {.port = (uint16_t)rows_integer(rows)};
    exposure.open = rows_integer(rows);
    exposure.public = rows_integer(rows);
    exposure.created_at = rows_integer(rows);
    exposure.updated_at = rows_integer(rows);
    return exposure;
}

int store_get_exposure(struct store *store, const struct sandbox_id *id, uint16_t port,
                       struct exposure *ret_exposure, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(
        store, SELECT_EXPOSURES " AND port IN ($2, $3) ORDER BY port DESC",
        VALUES(text_value(id->text), integer_value(port), integer_value(EXPOSURE_OTHER_PORTS)),
        &rows, error));
    *ret_exposure = found ? read_exposure(&rows) : EXPOSURE_DEFAULT(port);
    if (ret_exposure->port == port)
        return found;

    *ret_exposure = (struct exposure){port, .open = true, .public = ret_exposure->public};
    return 0;
}

int store_list_exposures(struct store *store, const struct sandbox_id *id,
                         struct exposure_list *ret_list, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    int more = TRY(rows_open(store, SELECT_EXPOSURES " ORDER BY port", VALUES(text_value(id->text)),
                             &rows, error));

    ret_list->count = 0;
    ret_list->others_are_public = false;
    for (; more && ret_list->count < EXPOSURES_MAX; more = TRY(rows_next(&rows, error))) {
        struct exposure exposure = read_exposure(&rows);
        if (exposure.port == EXPOSURE_OTHER_PORTS)
            ret_list->others_are_public = exposure.public;
        else
            ret_list->items[ret_list->count++] = exposure;
    }
    return 0;
}

int store_put_exposure(struct store *store, const struct sandbox_id *id,
                       const struct exposure *exposure, struct error *error) {
    return database_run(
        store,
        "INSERT INTO exposures (sandbox_id, port, is_open, is_public, created_at, updated_at)"
        " VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (sandbox_id, port)"
        " DO UPDATE SET is_open = $3, is_public = $4, updated_at = $6",
        VALUES(text_value(id->text), integer_value(exposure->port), integer_value(exposure->open),
               integer_value(exposure->public), integer_value(exposure->created_at),
               integer_value(exposure->updated_at)),
        error);
}
