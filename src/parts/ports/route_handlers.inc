/* ports.c */
route_handler space_list_ports;
route_handler space_open_port;
route_handler space_close_port;
route_handler space_create_port_session;
route_handler space_create_cdp_session;

/* port_traffic.c */
route_handler space_serve_proxy;
route_handler space_attach_port;

/* Returns 0, and does nothing, unless the request is for a public port. It comes before any route. */
int space_serve_public_port(struct api_call *call, struct error *error);

