#include "api/e2b/routes.h"

#include "model/search.h"

#define STREAMED ROUTE_STREAMS_BODY

#define SANDBOX "/sandboxes/{sandboxID}"
#define TEMPLATE "/templates/{templateID}"

/* clang-format off */
const struct route e2b_control_routes[] = {
    /* Sandboxes */
    {"POST",   "/v2/sandboxes",             e2b_create_sandbox,       0, 300},
    {"POST",   "/sandboxes",                e2b_create_sandbox,       0, 15},
    {"GET",    "/v2/sandboxes",             e2b_list_sandboxes,       0, SEARCH_ANY_STATE},
    {"GET",    "/sandboxes",                e2b_list_sandboxes,       0, SEARCH_RUNNING},
    {"GET",    "/sandboxes/metrics",        e2b_refuse_bulk_metrics,  0, 0},
    {"GET",    SANDBOX,                     e2b_get_sandbox,          0, 0},
    {"DELETE", SANDBOX,                     e2b_kill_sandbox,         0, 0},
    {"POST",   "/v2" SANDBOX "/connect",    e2b_connect_sandbox,      0, 0},
    {"POST",   SANDBOX "/connect",          e2b_connect_sandbox,      0, 0},
    {"POST",   SANDBOX "/pause",            e2b_pause_sandbox,        0, 0},
    {"POST",   SANDBOX "/timeout",          e2b_set_timeout,          0, 0},
    {"POST",   SANDBOX "/refreshes",        e2b_refresh_sandbox,      0, 0},
    {"PUT",    SANDBOX "/paused-retention", e2b_set_paused_retention, 0, 0},
    {"POST",   SANDBOX "/fork",             e2b_fork_sandbox,         0, 0},
    {"GET",    SANDBOX "/metrics",          e2b_get_metrics,          0, 0},
    {"GET",    SANDBOX "/logs",             e2b_get_log_lines,        0, 0},
    {"GET",    "/v2" SANDBOX "/logs",       e2b_get_logs,             0, 0},
    {"POST",   SANDBOX "/snapshots",        e2b_create_snapshot,      0, 0},
    {"GET",    "/snapshots",                e2b_list_snapshots,       0, 0},

    /* Networks and secrets */
    {"PUT",    SANDBOX "/network",    e2b_update_network, 0, 0},
    {"POST",   "/secrets",            e2b_create_secret,  0, 0},
    {"GET",    "/secrets",            e2b_list_secrets,   0, 0},
    {"GET",    "/secrets/{secretID}", e2b_get_secret,     0, 0},
    {"POST",   "/secrets/{secretID}", e2b_update_secret,  0, 0},
    {"DELETE", "/secrets/{secretID}", e2b_delete_secret,  0, 0},

    /* Templates */
    {"GET",    "/templates",                      e2b_list_all_templates,          0, 0},
    {"GET",    "/v2/templates",                   e2b_list_templates,              0, 0},
    {"POST",   "/v3/templates",                   e2b_reserve_build,               0, 0},
    {"GET",    "/templates/aliases/{alias}",      e2b_get_alias,                   0, 0},
    {"POST",   "/templates/tags",                 e2b_assign_tags,                 0, 0},
    {"DELETE", "/templates/tags",                 e2b_remove_tags,                 0, 0},
    {"DELETE", TEMPLATE,                          e2b_delete_template_or_snapshot, 0, 0},
    {"GET",    "/v2" TEMPLATE,                    e2b_get_template,                0, 0},
    {"PATCH",  "/v2" TEMPLATE,                    e2b_update_template,             0, 0},
    {"GET",    TEMPLATE "/tags",                  e2b_list_tags,                   0, 0},
    {"GET",    TEMPLATE "/files/{hash}",          e2b_check_build_files,           0, 0},
    {"GET",    TEMPLATE "/builds",                e2b_list_builds,                 0, 0},
    {"POST",   "/v2" TEMPLATE "/builds/{id}",     e2b_start_build,                 0, 0},
    {"GET",    TEMPLATE "/builds/{id}/status",    e2b_get_build_status,            0, 0},

    /* Volumes */
    {"POST",   "/volumes",            e2b_create_volume, 0, 0},
    {"GET",    "/volumes",            e2b_list_volumes,  0, 0},
    {"GET",    "/volumes/{volumeID}", e2b_get_volume,    0, 0},
    {"DELETE", "/volumes/{volumeID}", e2b_delete_volume, 0, 0},

    {0},
};

const struct route e2b_upload_routes[] = {
    {"PUT", TEMPLATE "/files/{hash}", e2b_upload_build_files, STREAMED, 0},
    {0},
};

/* No body is read before its handler has checked the token. */
const struct route e2b_volume_routes[] = {
    {"GET",    "/volumecontent/{volumeID}/dir",  e2b_list_in_volume,        STREAMED, 0},
    {"POST",   "/volumecontent/{volumeID}/dir",  e2b_make_folder_in_volume, STREAMED, 0},
    {"GET",    "/volumecontent/{volumeID}/file", e2b_read_in_volume,        STREAMED, 0},
    {"PUT",    "/volumecontent/{volumeID}/file", e2b_write_in_volume,       STREAMED, 0},
    {"GET",    "/volumecontent/{volumeID}/path", e2b_stat_in_volume,        STREAMED, 0},
    {"PATCH",  "/volumecontent/{volumeID}/path", e2b_change_in_volume,      STREAMED, 0},
    {"DELETE", "/volumecontent/{volumeID}/path", e2b_remove_in_volume,      STREAMED, 0},
    {0},
};

const struct route e2b_envd_routes[] = {
    /* Processes */
    {"GET",  "/health",                      e2b_get_health,      0,        0},
    {"GET",  "/envs",                        e2b_get_variables,   0,        0},
    {"POST", "/process.Process/Start",       e2b_start_process,   0,        0},
    {"POST", "/process.Process/Connect",     e2b_connect_process, 0,        0},
    {"POST", "/process.Process/List",        e2b_list_processes,  0,        0},
    {"POST", "/process.Process/SendSignal",  e2b_signal_process,  0,        0},
    {"POST", "/process.Process/Update",      e2b_resize_terminal, 0,        0},
    {"POST", "/process.Process/SendInput",   e2b_send_input,      0,        0},
    {"POST", "/process.Process/StreamInput", e2b_stream_input,    STREAMED, 0},
    {"POST", "/process.Process/CloseStdin",  e2b_close_input,     0,        0},

    /* Files */
    {"GET",  "/files",                                  e2b_download,           0, 0},
    {"POST", "/files",                                  e2b_upload,             STREAMED, 0},
    {"POST", "/filesystem.Filesystem/Stat",             e2b_stat_file,          0, 0},
    {"POST", "/filesystem.Filesystem/ListDir",          e2b_list_files,         0, 0},
    {"POST", "/filesystem.Filesystem/MakeDir",          e2b_make_folder,        0, 0},
    {"POST", "/filesystem.Filesystem/Move",             e2b_move_file,          0, 0},
    {"POST", "/filesystem.Filesystem/Remove",           e2b_remove_file,        0, 0},
    {"POST", "/filesystem.Filesystem/WatchDir",         e2b_watch_folder,       0, 0},
    {"POST", "/filesystem.Filesystem/CreateWatcher",    e2b_create_watcher,     0, 0},
    {"POST", "/filesystem.Filesystem/GetWatcherEvents", e2b_get_watcher_events, 0, 0},
    {"POST", "/filesystem.Filesystem/RemoveWatcher",    e2b_remove_watcher,     0, 0},

    {0},
};
/* clang-format on */
