    {forward_verbs, "Ports"},
    {port_verbs, NULL},

