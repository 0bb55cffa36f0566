
    {"GET",    "/templates",                 admin_list_templates,     false, 0},
    {"GET",    "/templates/{name}",          admin_get_template,       false, 0},
