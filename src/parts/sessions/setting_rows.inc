    ROW(SETTINGS_SESSIONS, "kind", "KIND", SETTING_TEXT, session_kind,
        "Only terminal, process, file_watch, port or protocol sessions"),
    ROW(SETTINGS_SESSIONS, "ended", NULL, SETTING_SWITCH, ended,
        "Also those that are closed, revoked or failed"),

