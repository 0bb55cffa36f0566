/* A step of store/migrations.c: whose each record is, and organisations' limits.
 *
 * Sessions, exposures, events and audit entries belong to whoever has their sandbox, operation or
 * head. A receipt's key begins with its organisation; see claim_for(). */
#pragma once

#include "model/organisation_id.h"
#include "store/dialect.h"

#define OWNER_COLUMN " TEXT NOT NULL DEFAULT '" MANAGING_ORGANISATION_TEXT "'"

/* clang-format off */

/* Where one organisation has nearly all rows, PostgreSQL would conclude that naming one narrows
 * nothing, and answer a small one's queries by walking the large one's records. */
#define ADD_OWNER_AS(table, column)                                                                \
    "ALTER TABLE " table " ADD " column OWNER_COLUMN ";"                                           \
    ON_POSTGRES("ALTER TABLE " table " ALTER " column " SET (n_distinct = 1000);")
#define ADD_OWNER(table) ADD_OWNER_AS(table, "organisation")

/* SQLite cannot drop a constraint, so its table is made again, with the same columns. */
#define DROP_UNIQUE_NAME(table, columns)                                                           \
    ON_POSTGRES("ALTER TABLE " table " DROP CONSTRAINT " table "_name_key;")                       \
    ON_SQLITE("CREATE TABLE replacement (" columns ");"                                            \
              "INSERT INTO replacement SELECT * FROM " table ";"                                   \
              "DROP TABLE " table ";"                                                              \
              "ALTER TABLE replacement RENAME TO " table ";")

#define SCHEMA_TENANCY                                                                             \
    DROP_UNIQUE_NAME("credentials",                                                                \
        "id TEXT PRIMARY KEY, provider TEXT NOT NULL, name TEXT, arn TEXT, sealed TEXT,"           \
        " created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL,"                                 \
        " version BIGINT NOT NULL DEFAULT 1, metadata TEXT")                                       \
    DROP_UNIQUE_NAME("volumes",                                                                    \
        "id TEXT PRIMARY KEY, name TEXT, size_gib INTEGER NOT NULL, retained INTEGER NOT NULL,"    \
        " created_at BIGINT NOT NULL")                                                             \
    ADD_OWNER("sandboxes")                                                                         \
    ADD_OWNER("snapshots")                                                                         \
    ADD_OWNER("operations")                                                                        \
    ADD_OWNER("audit_heads")                                                                       \
    ADD_OWNER("credentials")                                                                       \
    ADD_OWNER("volumes")                                                                           \
    ADD_OWNER("volume_operations")                                                                 \
    ADD_OWNER_AS("metadata_entries", "sandbox_organisation")                                       \
    "ALTER TABLE sandboxes ADD resting_bytes BIGINT NOT NULL DEFAULT 0;"                           \
                                                                                                   \
    "DROP INDEX sandboxes_by_age;"                                                                 \
    "DROP INDEX sandboxes_by_rest;"                                                                \
    "DROP INDEX sandboxes_by_template;"                                                            \
    "DROP INDEX metadata_entries_by_value;"                                                        \
    "DROP INDEX snapshots_by_label;"                                                               \
    "CREATE INDEX sandboxes_by_owner ON sandboxes (organisation, id);"                             \
    "CREATE INDEX sandboxes_by_owner_and_state ON sandboxes (organisation, state);"                \
    "CREATE INDEX sandboxes_by_age ON sandboxes (organisation, created_at, id);"                   \
    "CREATE INDEX sandboxes_by_rest ON sandboxes (organisation,"                                   \
    "  (state IN ('creating', 'starting', 'running', 'resuming', 'restoring')), created_at, id);"  \
    "CREATE INDEX sandboxes_by_template ON sandboxes (organisation,"                               \
    "  substr(template, 1, instr(replace(template, '@', ':') || ':', ':') - 1), created_at, id);"  \
    "CREATE INDEX metadata_entries_by_value ON metadata_entries"                                   \
    "  (sandbox_organisation, key, value, sandbox_created_at, sandbox_id);"                        \
    "CREATE INDEX snapshots_by_owner ON snapshots (organisation, id);"                             \
    "CREATE INDEX snapshots_by_label ON snapshots (organisation, label, id);"                      \
    "CREATE INDEX operations_by_owner ON operations (organisation, completed_at, sandbox_id);"     \
    "CREATE INDEX audit_heads_by_owner ON audit_heads (organisation);"                             \
    "CREATE INDEX credentials_by_owner ON credentials (organisation, id);"                         \
    "CREATE UNIQUE INDEX credentials_by_name ON credentials (organisation, name);"                 \
    "CREATE INDEX volumes_by_owner ON volumes (organisation, id);"                                 \
    "CREATE UNIQUE INDEX volumes_by_name ON volumes (organisation, name);"                         \
    "CREATE INDEX volume_operations_by_owner ON volume_operations (organisation);"                 \
                                                                                                   \
    /* The columns are the members of struct organisation_limits. */                               \
    "CREATE TABLE organisation_limits ("                                                           \
    "  organisation TEXT PRIMARY KEY REFERENCES organisations ON DELETE CASCADE,"                  \
    "  sandboxes BIGINT NOT NULL, memory_mib BIGINT NOT NULL, stored_bytes BIGINT NOT NULL,"       \
    "  egress_ceiling TEXT, egress_profiles TEXT, arn_prefix TEXT);"
/* clang-format on */
