/* A step of store/migrations.c. store/archive.h explains the tables. */
#pragma once

#define SCHEMA_ARCHIVE                                                                         \
    "CREATE TABLE archive_items (id TEXT PRIMARY KEY, organisation TEXT NOT NULL,"             \
    " name TEXT NOT NULL, is_whole BIGINT NOT NULL, is_dependency BIGINT NOT NULL,"            \
    " note TEXT NOT NULL, bytes BIGINT NOT NULL, touched_at BIGINT NOT NULL,"                  \
    " is_doubted BIGINT NOT NULL DEFAULT 0);"                                                  \
    "CREATE UNIQUE INDEX archive_items_by_name ON archive_items (name, organisation)"          \
    " WHERE is_whole = 1;"                                                                     \
    "CREATE INDEX archive_items_by_organisation ON archive_items (organisation);"              \
    "CREATE INDEX archive_items_to_review ON archive_items (touched_at)"                       \
    " WHERE is_whole = 0 OR is_dependency = 1;"                                                \
    "CREATE TABLE archive_needs (item TEXT NOT NULL, needed TEXT NOT NULL,"                    \
    " PRIMARY KEY (item, needed));"                                                            \
    "CREATE INDEX archive_needs_by_needed ON archive_needs (needed);"                          \
    "CREATE TABLE archive_chunks (name TEXT PRIMARY KEY, organisation TEXT NOT NULL,"          \
    " generation TEXT NOT NULL, bytes BIGINT NOT NULL, released_at BIGINT NOT NULL);"          \
    "CREATE INDEX archive_chunks_by_organisation ON archive_chunks (organisation);"            \
    "CREATE INDEX archive_chunks_released ON archive_chunks (organisation, released_at, name)" \
    " WHERE released_at > 0;"                                                                  \
    "CREATE TABLE archive_uses (item TEXT NOT NULL, chunk TEXT NOT NULL,"                      \
    " PRIMARY KEY (item, chunk));"                                                             \
    "CREATE INDEX archive_uses_by_chunk ON archive_uses (chunk);"                              \
    "CREATE TABLE archive_garbage (object TEXT PRIMARY KEY);"
