/* The route tables, and the handlers that they name. A unit test holds openapi.json to them. */
#pragma once

#include "api/router.h"

/* Under the base, /v1. Each data plane route's first parameter is the session's id. */
extern const struct route space_management_routes[];
extern const struct route space_data_plane_routes[];

/* Outside the base. They need no token. */
extern const struct route space_management_open_routes[];
extern const struct route space_data_plane_open_routes[];

/* sandboxes.c */
route_handler space_create_sandbox;
route_handler space_list_sandboxes;
route_handler space_get_sandbox;
route_handler space_change_sandbox; /* the route's argument is an enum operation_kind */
route_handler space_get_operation;

/* processes.c */
route_handler space_create_command;
route_handler space_list_processes;
route_handler space_get_process;
route_handler space_signal_process;
route_handler space_kill_process;

/* events.c */
route_handler space_stream_events;

/* discovery.c */
route_handler space_get_document;
route_handler space_get_m1_document;
