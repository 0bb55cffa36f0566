    LIST_HEAD(, port_connection) port_connections;
