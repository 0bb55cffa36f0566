    SETTINGS_BUILDER = 1 << 27, /* whatever makes a template */
    SETTINGS_BUILD = 1 << 28,
    SETTINGS_IMPORT = 1 << 29,
