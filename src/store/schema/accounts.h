/* A step of store/migrations.c. The older table `api_keys` holds the admin token alone. */
#pragma once

#include "model/organisation_id.h"

#define SCHEMA_ACCOUNTS                                                                          \
    "CREATE TABLE organisations ("                                                               \
    "  id TEXT PRIMARY KEY, slug TEXT NOT NULL UNIQUE, name TEXT NOT NULL,"                      \
    "  parent_id TEXT NOT NULL DEFAULT '', theme_primary TEXT NOT NULL DEFAULT '',"              \
    "  theme_secondary TEXT NOT NULL DEFAULT '', logo_url TEXT NOT NULL DEFAULT '',"             \
    "  requests_per_second BIGINT NOT NULL DEFAULT 0, burst BIGINT NOT NULL DEFAULT 0,"          \
    "  state TEXT NOT NULL DEFAULT 'active',"                                                    \
    "  created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL);"                                 \
    "INSERT INTO organisations (id, slug, name, created_at, updated_at)"                         \
    "  VALUES ('" MANAGING_ORGANISATION_TEXT "', 'root', 'Operators', 0, 0);"                    \
                                                                                                 \
    "CREATE TABLE users ("                                                                       \
    "  id TEXT PRIMARY KEY, organisation_id TEXT NOT NULL REFERENCES organisations,"             \
    "  email TEXT NOT NULL UNIQUE, display_name TEXT NOT NULL, role TEXT NOT NULL,"              \
    "  password_hash TEXT NOT NULL, created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL);"    \
    "CREATE INDEX users_by_organisation ON users (organisation_id, email);"                      \
    "INSERT INTO users VALUES ('00000000-0000-7000-8000-000000000001',"                          \
    "  '" MANAGING_ORGANISATION_TEXT "', 'root@local', 'Root', 'organization_admin', '', 0, 0);" \
                                                                                                 \
    "CREATE TABLE organisation_keys ("                                                           \
    "  id TEXT PRIMARY KEY, organisation_id TEXT NOT NULL REFERENCES organisations,"             \
    "  hash TEXT NOT NULL UNIQUE, name TEXT NOT NULL, user_id TEXT NOT NULL,"                    \
    "  surfaces BIGINT NOT NULL, created_by TEXT NOT NULL, created_by_email TEXT NOT NULL,"      \
    "  last_used_at BIGINT NOT NULL, revoked_at BIGINT NOT NULL, created_at BIGINT NOT NULL);"   \
    "CREATE INDEX organisation_keys_by_organisation ON organisation_keys (organisation_id, id);" \
                                                                                                 \
    "CREATE TABLE logins ("                                                                      \
    "  hash TEXT PRIMARY KEY, user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,"         \
    "  expires_at BIGINT NOT NULL);"                                                             \
    "CREATE INDEX logins_by_user ON logins (user_id, expires_at);"                               \
    "CREATE INDEX logins_by_expiry ON logins (expires_at);"                                      \
                                                                                                 \
    "CREATE TABLE login_attempts (subject TEXT PRIMARY KEY, forgotten_at BIGINT NOT NULL);"      \
    "CREATE INDEX login_attempts_by_expiry ON login_attempts (forgotten_at);"
