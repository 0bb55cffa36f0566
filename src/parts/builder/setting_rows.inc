    SERVER("build-cache", "MIB", SETTING_NUMBER, node.build_cache_mib,
           "How much disk the cached steps of builds may take", .fallback = "10240",
           .most = INT32_MAX),

