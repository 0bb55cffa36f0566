    struct build_settings builds;
