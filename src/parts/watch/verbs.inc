    {watch_verbs, NULL},
