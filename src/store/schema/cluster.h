/* A step of store/migrations.c: worker nodes, and which of them has what. */
#pragma once

/* A node_id is 'local' on a single host, and empty while no node has the thing. An operation's
 * `fence` is the generation of the node that claimed it. `stewardship` has one row. */
#define SCHEMA_CLUSTER                                                                          \
    "CREATE TABLE nodes ("                                                                      \
    "  id TEXT PRIMARY KEY, name TEXT NOT NULL, address TEXT NOT NULL, lost INTEGER NOT NULL,"  \
    "  generation BIGINT NOT NULL, heartbeat BIGINT NOT NULL, lease BIGINT NOT NULL,"           \
    "  seen_at BIGINT NOT NULL, report TEXT NOT NULL, created_at BIGINT NOT NULL,"              \
    "  scheduling TEXT NOT NULL DEFAULT 'schedulable', forced INTEGER NOT NULL DEFAULT 0,"      \
    "  until_restart INTEGER NOT NULL DEFAULT 0, drain_started_at BIGINT NOT NULL DEFAULT 0,"   \
    "  reason TEXT NOT NULL DEFAULT '');"                                                       \
    "CREATE TABLE stewardship (node_id TEXT NOT NULL);"                                         \
    "INSERT INTO stewardship VALUES ('');"                                                      \
    "ALTER TABLE sandboxes ADD node_id TEXT NOT NULL DEFAULT 'local';"                          \
    "ALTER TABLE sandboxes ADD stranded_on TEXT;"                                               \
    "ALTER TABLE sandboxes ADD platform TEXT;"                                                  \
    "ALTER TABLE sandboxes ADD stored_item TEXT;"                                               \
    "ALTER TABLE sandboxes ADD stored_at BIGINT;"                                               \
    "ALTER TABLE sandboxes ADD stored_memory INTEGER;"                                          \
    "ALTER TABLE sandboxes ADD stored_current INTEGER NOT NULL DEFAULT 0;"                      \
    "ALTER TABLE sandboxes ADD recovered_at BIGINT;"                                            \
    "ALTER TABLE sandboxes ADD recovered_from BIGINT;"                                          \
    "DROP INDEX sandboxes_by_due_time;"                                                         \
    "CREATE INDEX sandboxes_by_due_time ON sandboxes (node_id, due_at);"                        \
    "CREATE INDEX sandboxes_by_item ON sandboxes (stored_item) WHERE stored_item IS NOT NULL;"  \
    "CREATE INDEX sandboxes_stranded ON sandboxes (stranded_on) WHERE stranded_on IS NOT NULL;" \
    "ALTER TABLE snapshots ADD node_id TEXT;"                                                   \
    "ALTER TABLE snapshots ADD platform TEXT;"                                                  \
    "ALTER TABLE volumes ADD stored_item TEXT;"                                                 \
    "ALTER TABLE volumes ADD changed_on TEXT;"                                                  \
    "CREATE INDEX volumes_by_item ON volumes (stored_item) WHERE stored_item IS NOT NULL;"      \
    "CREATE INDEX volumes_changed ON volumes (changed_on) WHERE changed_on IS NOT NULL;"        \
    "ALTER TABLE operations ADD node_id TEXT NOT NULL DEFAULT 'local';"                         \
    "ALTER TABLE operations ADD fence BIGINT;"                                                  \
    "DROP INDEX operations_queued;"                                                             \
    "CREATE INDEX operations_queued ON operations (node_id, not_before, position)"              \
    "  WHERE state = 'queued';"
