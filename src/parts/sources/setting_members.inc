    /* Pulls by the server */
    struct text_list local_registries;
    const char *registry_ca;

    /* A template's build */
    const char *recipe;
    const char *target;
    struct text_list build_arguments;
    struct text_list secrets;
    struct text_list tags;
    const char *image;
    const char *start_command;
    const char *ready_command;
    unsigned ready_timeout;
    const char *registry;
    const char *registry_user;
    const char *registry_password_file;
    bool no_cache;
    bool print_recipe;
