extern const struct verb copy_verbs[];
