    /* Copying */
    bool as_tar;

