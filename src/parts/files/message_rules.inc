    [MESSAGE_RUN_TOOL]       = {&run_tool_schema,       RECEIVER_AGENT,  MESSAGE_DONE},
