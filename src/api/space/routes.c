#include "api/space/routes.h"

#include "api/admin/admin.h"
#include "api/health.h"
#include "api/metrics.h"
#include "model/lifecycle.h"

#define KEY ROUTE_NEEDS_KEY
#define STREAMED ROUTE_STREAMS_BODY

#define SANDBOX "/sandboxes/{sandbox_id}"
#define PROCESS SANDBOX "/processes/{process_id}"
#define CREDENTIALS "/credential-references"
#define CREDENTIAL CREDENTIALS "/{credential_reference_id}"
#define SESSION SANDBOX "/sessions/{session_id}"
#define SNAPSHOT "/snapshots/{snapshot_id}"
#define OPERATION "/operations/{operation_id}"

/* clang-format off */
const struct route space_management_routes[] = {
    /* method  path                              handler                    flags, argument */
    {"POST",   "/sandboxes",                     space_create_sandbox,      KEY, 0},
    {"GET",    "/sandboxes",                     space_list_sandboxes,      0,   0},
    {"GET",    SANDBOX,                          space_get_sandbox,         0,   0},
    {"PATCH",  SANDBOX,                          space_update_sandbox,      KEY, 0},
    {"DELETE", SANDBOX,                          space_change_sandbox,      KEY, OPERATION_DELETE},
    {"POST",   SANDBOX ":pause",                 space_change_sandbox,      KEY, OPERATION_PAUSE},
    {"POST",   SANDBOX ":suspend",               space_change_sandbox,      KEY, OPERATION_SUSPEND},
    {"POST",   SANDBOX ":wake",                  space_change_sandbox,      KEY, OPERATION_WAKE},
    {"POST",   SANDBOX ":resume",                space_change_sandbox,      KEY, OPERATION_RESUME},
    {"POST",   SANDBOX ":restore",               space_change_sandbox,      KEY, OPERATION_RESTORE},
    {"POST",   SANDBOX ":stop",                  space_change_sandbox,      KEY, OPERATION_STOP},
    {"POST",   SANDBOX ":start",                 space_change_sandbox,      KEY, OPERATION_START},
    {"POST",   SANDBOX ":kill",                  space_change_sandbox,      KEY, OPERATION_KILL},
    {"POST",   SANDBOX ":set_timeout",           space_set_timeout,         KEY, 0},
    {"GET",    SANDBOX "/network-policy",        space_get_network_policy,  0,   0},

    {"POST",   SANDBOX ":fork",                  space_fork_sandbox,        KEY, 0},
    {"POST",   SANDBOX ":checkpoint",            space_change_sandbox,      KEY,
               OPERATION_CHECKPOINT},
    {"POST",   SANDBOX ":rollback",              space_roll_back,           KEY, 0},
    {"POST",   SANDBOX ":enable_snapshots",      space_enable_snapshots,    KEY, 0},
    {"POST",   SANDBOX ":disable_snapshots",     space_change_sandbox,      KEY,
               OPERATION_DISABLE_SNAPSHOTS},
    {"POST",   SANDBOX "/snapshots",             space_create_snapshot,     KEY, 0},
    {"GET",    SANDBOX "/snapshots",             space_list_own_snapshots,  0,   0},
    {"GET",    SANDBOX SNAPSHOT,                 space_get_own_snapshot,    0,   0},
    {"GET",    "/snapshots",                     space_list_snapshots,      0,   0},
    {"GET",    SNAPSHOT,                         space_get_snapshot,        0,   0},
    {"DELETE", SNAPSHOT,                         space_delete_snapshot,     0,   0},
    {"GET",    SANDBOX "/diff",                  space_get_diff,            0,   0},

    {"POST",   SANDBOX "/commands",              space_create_command,      KEY, 0},
    {"POST",   SESSION ":token",                 space_renew_session,       0,   0},
    {"GET",    SANDBOX "/processes",             space_list_processes,      0,   0},
    {"GET",    PROCESS,                          space_get_process,         0,   0},
    {"POST",   PROCESS ":signal",                space_signal_process,      0,   0},
    {"POST",   PROCESS ":kill",                  space_kill_process,        0,   0},

    {"GET",    OPERATION,                        space_get_operation,       0,   0},
    {"GET",    OPERATION "/events",              space_operation_events,    0,   0},
    {"GET",    SANDBOX "/lifecycle-events",      space_lifecycle_events,    0,   0},
    {"GET",    SANDBOX "/stats",                 space_get_stats,           0,   0},
    {"GET",    SANDBOX "/metrics-stream",        space_stream_metrics,      0,   0},
    {"GET",    SANDBOX "/audit",                 space_list_audit,          0,   0},

    {"POST",   CREDENTIALS,                      space_create_credential,   0,   0},
    {"GET",    CREDENTIALS,                      space_list_credentials,    0,   0},
    {"PUT",    CREDENTIAL,                       space_update_credential,   0,   0},
    {"DELETE", CREDENTIAL,                       space_delete_credential,   0,   0},

    {"POST",   SANDBOX "/process-sessions",      space_create_process,      KEY, 0},
    {"POST",   SANDBOX "/terminal-sessions",     space_create_terminal,     KEY, 0},
    {"GET",    SANDBOX "/sessions",              space_list_sessions,       0,   0},
    {"GET",    SESSION,                          space_get_session,         0,   0},
    {"DELETE", SESSION,                          space_revoke_session,      0,   0},

    {"GET",    SANDBOX "/ports",                 space_list_ports,          0,   0},
    {"POST",   SANDBOX "/ports/{port}/open",     space_open_port,           KEY, 0},
    {"POST",   SANDBOX "/ports/{port}/close",    space_close_port,          KEY, 0},
    {"POST",   SANDBOX "/port-sessions",         space_create_port_session, KEY, 0},
    {"POST",   SANDBOX "/protocol-sessions",     space_create_cdp_session,  KEY, 0},

    {"POST",   SANDBOX "/files:stat",            space_stat_file,           0,   0},
    {"POST",   SANDBOX "/files:list",            space_list_files,          0,   0},
    {"POST",   SANDBOX "/files:read",            space_read_file,           0,   0},
    {"POST",   SANDBOX "/files:write",           space_write_file,          KEY | STREAMED, 0},
    {"POST",   SANDBOX "/files:write_batch",     space_write_files,         KEY | STREAMED, 0},
    {"POST",   SANDBOX "/files:mkdir",           space_make_folder,         KEY, 0},
    {"POST",   SANDBOX "/files:remove",          space_remove_file,         KEY, 0},
    {"POST",   SANDBOX "/files:rename",          space_rename_file,         KEY, 0},
    {"GET",    SANDBOX "/files",                 space_download,            0,   0},
    {"PUT",    SANDBOX "/files",                 space_upload,              STREAMED, 0},

    {"POST",   SANDBOX "/files:changes_enable",  space_enable_tracking,     KEY, 0},
    {"POST",   SANDBOX "/files:changes_disable", space_disable_tracking,    KEY, 0},
    {"POST",   SANDBOX "/files:modified",        space_list_modified,       0,   0},
    {"POST",   SANDBOX "/file-watch-sessions",   space_create_file_watch,   KEY, 0},

    {"POST",   "/volumes",                       space_create_volume,       KEY, 0},
    {"GET",    "/volumes",                       space_list_volumes,        0,   0},
    {"GET",    "/volumes/{volume_id}",           space_get_volume,          0,   0},
    {"DELETE", "/volumes/{volume_id}",           space_delete_volume,       KEY, 0},

    {"GET",    "/templates",                     admin_list_templates,      0,   0},
    {"GET",    "/templates/{name}",              admin_get_template,        0,   0},
    {0},
};

const struct route space_data_plane_routes[] = {
    {"GET", "/sessions/{session_id}/events", space_serve_events, 0, 0},
    {"GET", "/sessions/{session_id}/attach", space_serve_attach, 0, 0},
    {ROUTE_ANY_METHOD, "/sessions/{session_id}/proxy" ROUTE_REST, space_serve_proxy, 0, 0},
    {0},
};

const struct route space_management_open_routes[] = {
    {"GET", "/healthz",             health_report_alive,     0, 0},
    {"GET", "/readyz",              health_report_ready,     0, 0},
    {"GET", "/metrics",             metrics_report_to_operator, 0, 0},
    {"GET", "/openapi.json",        space_get_document,      0, 0},
    {"GET", "/api/openapi.json",    space_get_document,      0, 0},
    {"GET", "/openapi-m1.json",     space_get_m1_document,   0, 0},
    {"GET", "/api/openapi-m1.json", space_get_m1_document,   0, 0},
    {"GET", "/openapi-full.json",   space_get_full_document, 0, 0},
    {"GET", "/llms.txt",            space_get_guide,         0, 0},
    {"GET", "/api/llms.txt",        space_get_guide,         0, 0},
    {0},
};

const struct route space_data_plane_open_routes[] = {
    {"GET", "/healthz", health_report_alive, 0, 0},
    {"GET", "/readyz",  health_report_ready, 0, 0},
    {0},
};
/* clang-format on */
