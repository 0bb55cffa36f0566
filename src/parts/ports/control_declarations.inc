
/* ---- port_connection.c ---- */

struct exposure;

/* Call after the commit that changed it: cuts the connections that it no longer admits. */
void port_connections_enforce(struct control *control, const struct sandbox_id *id,
                              const struct exposure *exposure);
