extern const struct verb shell_verbs[];
