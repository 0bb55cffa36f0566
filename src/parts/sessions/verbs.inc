    {session_verbs, "Sessions"},

