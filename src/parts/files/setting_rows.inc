    ROW(SETTINGS_COPY, "user", "NAME", SETTING_TEXT, user,
        "Who reads or writes in the sandbox, if not the template's user", .letter = 'u',
        .rule = &utf8),
    ROW(SETTINGS_COPY, "tar", NULL, SETTING_SWITCH, as_tar,
        "What \"-\" carries is a tar archive of a tree, and not one file's bytes"),

