extern const struct verb watch_verbs[];
