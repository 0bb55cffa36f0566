    "CREATE TABLE exposures ("
    "  sandbox_id TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, port INTEGER NOT NULL,"
    "  is_open INTEGER NOT NULL, is_public INTEGER NOT NULL, created_at BIGINT NOT NULL,"
    "  updated_at BIGINT NOT NULL, PRIMARY KEY (sandbox_id, port));"
