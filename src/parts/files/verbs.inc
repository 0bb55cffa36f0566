    {copy_verbs, "Files"},

