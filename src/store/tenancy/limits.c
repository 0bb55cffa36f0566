#include "store/tenancy/limits.h"

#include "store/database.h"

int store_get_limits(struct store *store, const struct organisation_id *organisation,
                     struct organisation_limits *ret_limits, struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    *ret_limits = NO_ORGANISATION_LIMITS;
    if (!TRY(rows_open(
            store,
            "SELECT state = 'deleting', coalesce(sandboxes, $2), coalesce(memory_mib, $2),"
            " coalesce(stored_bytes, $2), egress_ceiling, egress_profiles, arn_prefix"
            " FROM organisations LEFT JOIN organisation_limits ON organisation = id"
            " WHERE id = $1",
            VALUES(text_value(organisation->text), integer_value(QUOTA_UNLIMITED)), &rows, error)))
        return 0;

    bool is_ending = rows_integer(&rows);
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        ret_limits->quotas[quota] = rows_integer(&rows);
    ret_limits->ceiling = text_duplicate(rows_text(&rows));
    ret_limits->profiles = text_duplicate(rows_text(&rows));
    ret_limits->arn_prefix = text_duplicate(rows_text(&rows));
    return !is_ending;
}

int store_put_limits(struct store *store, const struct organisation_id *organisation,
                     const struct organisation_limits *limits, struct error *error) {
    return database_run(
        store,
        "INSERT INTO organisation_limits VALUES ($1, $2, $3, $4, $5, $6, $7)"
        " ON CONFLICT (organisation) DO UPDATE SET sandboxes = $2, memory_mib = $3,"
        " stored_bytes = $4, egress_ceiling = $5, egress_profiles = $6, arn_prefix = $7",
        VALUES(text_value(organisation->text), integer_value(limits->quotas[QUOTA_SANDBOXES]),
               integer_value(limits->quotas[QUOTA_MEMORY_MIB]),
               integer_value(limits->quotas[QUOTA_STORED_BYTES]), text_value(limits->ceiling),
               text_value(limits->profiles), text_value(limits->arn_prefix)),
        error);
}
