/* The route tables, and the handlers that they name. A unit test holds openapi/ to them. */
#pragma once

#include "api/router.h"

/* Under the base, /v1. Each data plane route's first parameter is the session's id. */
extern const struct route space_management_routes[];
extern const struct route space_data_plane_routes[];

/* Outside the base. They need no token, unless the handler asks for one. */
extern const struct route space_management_open_routes[];
extern const struct route space_data_plane_open_routes[];

/* sandboxes.c */
route_handler space_create_sandbox;
route_handler space_list_sandboxes;
route_handler space_get_sandbox;
route_handler space_change_sandbox; /* the route's argument is an enum operation_kind */
route_handler space_update_sandbox;
route_handler space_set_timeout;

/* snapshots.c; a sandbox's "own" are those that were taken of it */
route_handler space_create_snapshot;
route_handler space_fork_sandbox;
route_handler space_roll_back;
route_handler space_enable_snapshots;
route_handler space_list_snapshots;
route_handler space_list_own_snapshots;
route_handler space_get_snapshot;
route_handler space_get_own_snapshot;
route_handler space_delete_snapshot;

/* network.c */
route_handler space_get_network_policy;

/* diff.c */
route_handler space_get_diff;

/* operations.c */
route_handler space_get_operation;

/* operation_events.c */
route_handler space_operation_events;
route_handler space_lifecycle_events;

/* stats.c */
route_handler space_get_stats;
route_handler space_stream_metrics;

/* processes.c */
route_handler space_create_command;
route_handler space_list_processes;
route_handler space_get_process;
route_handler space_signal_process;
route_handler space_kill_process;

/* events.c; data_plane.c calls it */
route_handler space_stream_process;

/* credentials.c */
route_handler space_create_credential;
route_handler space_list_credentials;
route_handler space_update_credential;
route_handler space_delete_credential;

/* audit.c */
route_handler space_list_audit;

/* discovery.c */
route_handler space_get_document;
route_handler space_get_m1_document;
route_handler space_get_full_document;
route_handler space_get_guide;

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

/* ports.c */
route_handler space_list_ports;
route_handler space_open_port;
route_handler space_close_port;
route_handler space_create_port_session;
route_handler space_create_cdp_session;

/* port_traffic.c */
route_handler space_serve_proxy;
route_handler space_attach_port;

/* Returns 0, and does nothing, unless the request is for a public port. Precedes all routes. */
int space_serve_public_port(struct api_call *call, struct error *error);

/* files.c */
route_handler space_stat_file;
route_handler space_list_files;
route_handler space_read_file;
route_handler space_write_file;
route_handler space_write_files;
route_handler space_make_folder;
route_handler space_remove_file;
route_handler space_rename_file;

/* transfers.c */
route_handler space_download;
route_handler space_upload;

/* tracking.c */
route_handler space_enable_tracking;
route_handler space_disable_tracking;
route_handler space_list_modified;

/* file_watch.c */
route_handler space_create_file_watch;
route_handler space_stream_file_watch;

/* volumes.c */
route_handler space_create_volume;
route_handler space_list_volumes;
route_handler space_get_volume;
route_handler space_delete_volume;
