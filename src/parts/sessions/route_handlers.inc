/* sessions.c */
route_handler space_create_process;
route_handler space_create_terminal;
route_handler space_list_sessions;
route_handler space_get_session;
route_handler space_revoke_session;
route_handler space_renew_session;

/* data_plane.c: each passes the call to the handler for the session's kind */
route_handler space_serve_events;
route_handler space_serve_attach;

