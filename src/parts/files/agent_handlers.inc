    [MESSAGE_RUN_TOOL] = {tools_run, false},
