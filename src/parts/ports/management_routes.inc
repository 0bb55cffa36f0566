
    {"GET",    SANDBOX "/ports",             space_list_ports,         0,     0},
    {"POST",   SANDBOX "/ports/{port}/open", space_open_port,          KEY,   0},
    {"POST",   SANDBOX "/ports/{port}/close", space_close_port,        KEY,   0},
    {"POST",   SANDBOX "/port-sessions",     space_create_port_session, KEY,  0},
    {"POST",   SANDBOX "/protocol-sessions", space_create_cdp_session, KEY,   0},
