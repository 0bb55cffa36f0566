extern const struct verb template_build_verbs[], template_verbs[];
