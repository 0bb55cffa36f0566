    /* Server to agent: berth-guest-tool. */
    MESSAGE_RUN_TOOL = 90,
