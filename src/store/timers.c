/* The columns of a sandbox that tell when it was used, and when something is due. */
#include "store/database.h"

int store_note_use(struct store *store, const struct sandbox_id *id, enum idle_clock use,
                   bool attended, struct error *error) {
    int64_t now = clock_wall();
    return database_run(store,
                        "UPDATE sandboxes SET accessed_at = $1, attended = $2,"
                        " commanded_at = CASE WHEN $3 = 1 THEN $1 ELSE commanded_at END"
                        " WHERE id = $4",
                        VALUES(integer_value(now), integer_value(attended),
                               integer_value(use == IDLE_SINCE_COMMAND), text_value(id->text)),
                        error);
}

int store_note_sample(struct store *store, const struct sandbox *sandbox, struct error *error) {
    const struct guest_sample *sample = &sandbox->sample;
    return database_run(
        store,
        "UPDATE sandboxes SET sampled_at = $1, sampled_cpu = $2, sampled_network = $3,"
        " guest_busy_at = $4 WHERE id = $5",
        VALUES(integer_value(sample->taken_at), integer_value(sample->cpu_microseconds),
               integer_value(sample->network_bytes), integer_value(sandbox->activity.guest_busy_at),
               text_value(sandbox->id.text)),
        error);
}

int store_set_idle_policy(struct store *store, const struct sandbox_id *id,
                          const struct idle_policy *policy, struct error *error) {
    AUTO_FREE char *text = database_encode_idle(policy);
    return database_run(
        store, "UPDATE sandboxes SET idle_policy = $1, updated_at = $2 WHERE id = $3",
        VALUES(text_value(text), integer_value(clock_wall()), text_value(id->text)), error);
}

int store_get_lifetime(struct store *store, const struct sandbox_id *id,
                       struct lifetime *ret_lifetime, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store, "SELECT " LIFETIME_COLUMNS " FROM sandboxes WHERE id = $1",
                       VALUES(text_value(id->text)), &rows, error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no sandbox %s", id->text);
    return rows_lifetime(&rows, ret_lifetime) ? 0 : database_damaged(error, id->text);
}

int store_set_lifetime(struct store *store, const struct sandbox_id *id,
                       const struct lifetime *lifetime, struct error *error) {
    return database_run(
        store, "UPDATE sandboxes SET (" LIFETIME_COLUMNS ") = ($1, $2, $3, $4, $5) WHERE id = $6",
        VALUES(LIFETIME_VALUES(*lifetime), text_value(id->text)), error);
}

int store_restart_schedule(struct store *store, const struct sandbox_id *id,
                           const struct snapshot_schedule *schedule, struct error *error) {
    int64_t due = schedule->interval > 0 ? clock_wall() + schedule->interval : 0;
    return database_run(store,
                        "UPDATE sandboxes SET snapshot_interval = $1, snapshots_retained = $2,"
                        " snapshot_due_at = $3 WHERE id = $4",
                        VALUES(integer_value(schedule->interval), integer_value(schedule->retain),
                               integer_value(due), text_value(id->text)),
                        error);
}

int store_set_due(struct store *store, const struct sandbox_id *id, int64_t due,
                  struct error *error) {
    return database_run(store, "UPDATE sandboxes SET due_at = $1 WHERE id = $2",
                        VALUES(integer_value(due), text_value(id->text)), error);
}

int store_hasten_due(struct store *store, const struct sandbox_id *id, int64_t due,
                     struct error *error) {
    return database_run(store, "UPDATE sandboxes SET due_at = $1 WHERE id = $2 AND due_at > $1",
                        VALUES(integer_value(due), text_value(id->text)), error);
}
