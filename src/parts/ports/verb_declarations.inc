extern const struct verb port_verbs[], forward_verbs[];
