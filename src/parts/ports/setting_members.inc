    /* Ports */
    const char *port_domain;
    bool public;

