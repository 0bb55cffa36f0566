#include "api/space/parse.h"

#include "api/json.h"
#include "model/field.h"

int space_parse_rollback(const json_t *body, char **ret_name, struct error *error) {
    /* A snapshot has the guest's memory, so the sandbox ends up running either way. */
    bool restarts = false;
    TRY(body_get_boolean(body, "auto_restart", &restarts, error));

    if (!TRY(body_get_text(body, "snapshot_name", ret_name, error)))
        return field_wrong_shape(error, "snapshot_name", "is required: a snapshot's id or label");
    return 0;
}

int space_parse_schedule(const json_t *body, struct snapshot_schedule *ret_schedule,
                         struct error *error) {
    struct snapshot_schedule schedule = {SNAPSHOT_INTERVAL_DEFAULT, SNAPSHOTS_RETAINED_DEFAULT};
    const json_t *interval = body_member(body, "interval");
    if (interval)
        TRY(idle_duration_from_json(interval, "interval", &schedule.interval, error));
    TRY(body_get_integer(body, "retain", &schedule.retain, error));

    *ret_schedule = schedule;
    return 0;
}
