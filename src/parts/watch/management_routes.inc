    {"POST",   SANDBOX "/files:changes_enable",  space_enable_tracking,  KEY,   0},
    {"POST",   SANDBOX "/files:changes_disable", space_disable_tracking, KEY,   0},
    {"POST",   SANDBOX "/files:modified",        space_list_modified,    0,     0},
    {"POST",   SANDBOX "/file-watch-sessions",   space_create_file_watch, KEY,  0},
