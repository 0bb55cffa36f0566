/* A step of store/migrations.c. `issuer_hash` is that of the token which asked for the ticket. */
#pragma once

#define SCHEMA_CONSOLE                                                                   \
    "CREATE TABLE delegations ("                                                         \
    "  hash TEXT PRIMARY KEY, kind TEXT NOT NULL, issuer_hash TEXT NOT NULL,"            \
    "  expires_at BIGINT NOT NULL);"                                                     \
    "CREATE INDEX delegations_by_issuer ON delegations (issuer_hash, kind, expires_at);" \
    "CREATE INDEX delegations_by_expiry ON delegations (expires_at);"
