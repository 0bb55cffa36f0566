    {"POST",   SANDBOX "/files:changes_enable",  space_enable_tracking,  true,  0},
    {"POST",   SANDBOX "/files:changes_disable", space_disable_tracking, true,  0},
    {"POST",   SANDBOX "/files:modified",        space_list_modified,    false, 0},
