extern const struct verb session_verbs[];
