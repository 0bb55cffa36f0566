    /* Sessions */
    const char *session_kind;
    bool ended;

