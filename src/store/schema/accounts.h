/* A step of store/migrations.c. */
#pragma once

#include "model/organisation_id.h"

#define SCHEMA_ACCOUNTS                                                     \
    "CREATE TABLE organisations ("                                          \
    "  id TEXT PRIMARY KEY, slug TEXT NOT NULL UNIQUE, name TEXT NOT NULL," \
    "  created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL);"            \
    "INSERT INTO organisations (id, slug, name, created_at, updated_at)"    \
    "  VALUES ('" MANAGING_ORGANISATION_TEXT "', 'root', 'Operators', 0, 0);"
