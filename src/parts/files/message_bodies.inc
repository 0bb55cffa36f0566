        struct wire_run_tool run_tool;
