    {template_build_verbs, "Templates"},
    {template_verbs, NULL},
