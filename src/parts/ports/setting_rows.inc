    SERVER("port-domain", "DOMAIN", SETTING_TEXT, port_domain,
           "Public ports are also served as PORT-SANDBOX.DOMAIN; without it, under localhost"),
    ROW(SETTINGS_PORT_OPEN, "public", NULL, SETTING_SWITCH, public,
        "Let in anyone who can reach the data plane, without a token"),
