
    {"POST",   SANDBOX "/process-sessions",  space_create_process,     KEY,   0},
    {"POST",   SANDBOX "/terminal-sessions", space_create_terminal,    KEY,   0},
    {"GET",    SANDBOX "/sessions",          space_list_sessions,      0,     0},
    {"GET",    SESSION,                      space_get_session,        0,     0},
    {"DELETE", SESSION,                      space_revoke_session,     0,     0},
