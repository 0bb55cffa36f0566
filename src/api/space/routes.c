#include "api/space/routes.h"

#include "api/health.h"
#include "model/lifecycle.h"

#define SANDBOX "/sandboxes/{sandbox_id}"
#define PROCESS SANDBOX "/processes/{process_id}"
#define CREDENTIALS "/credential-references"
#define CREDENTIAL CREDENTIALS "/{credential_reference_id}"
#define SESSION SANDBOX "/sessions/{session_id}"
#define SNAPSHOT "/snapshots/{snapshot_id}"
#define OPERATION "/operations/{operation_id}"

/* clang-format off */
const struct route space_management_routes[] = {
    /* method  path                          handler                   key    argument */
    {"POST",   "/sandboxes",                 space_create_sandbox,     true,  0},
    {"GET",    "/sandboxes",                 space_list_sandboxes,     false, 0},
    {"GET",    SANDBOX,                      space_get_sandbox,        false, 0},
    {"PATCH",  SANDBOX,                      space_update_sandbox,     true,  0},
    {"DELETE", SANDBOX,                      space_change_sandbox,     true,  OPERATION_DELETE},
    {"POST",   SANDBOX ":pause",             space_change_sandbox,     true,  OPERATION_PAUSE},
    {"POST",   SANDBOX ":suspend",           space_change_sandbox,     true,  OPERATION_SUSPEND},
    {"POST",   SANDBOX ":wake",              space_change_sandbox,     true,  OPERATION_WAKE},
    {"POST",   SANDBOX ":resume",            space_change_sandbox,     true,  OPERATION_RESUME},
    {"POST",   SANDBOX ":restore",           space_change_sandbox,     true,  OPERATION_RESTORE},
    {"POST",   SANDBOX ":stop",              space_change_sandbox,     true,  OPERATION_STOP},
    {"POST",   SANDBOX ":start",             space_change_sandbox,     true,  OPERATION_START},
    {"POST",   SANDBOX ":kill",              space_change_sandbox,     true,  OPERATION_KILL},
    {"POST",   SANDBOX ":set_timeout",       space_set_timeout,        true,  0},
    {"GET",    SANDBOX "/network-policy",    space_get_network_policy, false, 0},

    {"POST",   SANDBOX ":fork",              space_fork_sandbox,       true,  0},
    {"POST",   SANDBOX ":checkpoint",        space_change_sandbox,     true,  OPERATION_CHECKPOINT},
    {"POST",   SANDBOX ":rollback",          space_roll_back,          true,  0},
    {"POST",   SANDBOX ":enable_snapshots",  space_enable_snapshots,   true,  0},
    {"POST",   SANDBOX ":disable_snapshots", space_change_sandbox,     true,
               OPERATION_DISABLE_SNAPSHOTS},
    {"POST",   SANDBOX "/snapshots",         space_create_snapshot,    true,  0},
    {"GET",    SANDBOX "/snapshots",         space_list_own_snapshots, false, 0},
    {"GET",    SANDBOX SNAPSHOT,             space_get_own_snapshot,   false, 0},
    {"GET",    "/snapshots",                 space_list_snapshots,     false, 0},
    {"GET",    SNAPSHOT,                     space_get_snapshot,       false, 0},
    {"DELETE", SNAPSHOT,                     space_delete_snapshot,    false, 0},
    {"GET",    SANDBOX "/diff",              space_get_diff,           false, 0},

    {"POST",   SANDBOX "/commands",          space_create_command,     true,  0},
    {"POST",   SESSION ":token",             space_renew_session,      false, 0},
    {"GET",    SANDBOX "/processes",         space_list_processes,     false, 0},
    {"GET",    PROCESS,                      space_get_process,        false, 0},
    {"POST",   PROCESS ":signal",            space_signal_process,     false, 0},
    {"POST",   PROCESS ":kill",              space_kill_process,       false, 0},

    {"GET",    OPERATION,                    space_get_operation,      false, 0},
    {"GET",    OPERATION "/events",          space_operation_events,   false, 0},
    {"GET",    SANDBOX "/lifecycle-events",  space_lifecycle_events,   false, 0},
    {"GET",    SANDBOX "/stats",             space_get_stats,          false, 0},
    {"GET",    SANDBOX "/metrics-stream",    space_stream_metrics,     false, 0},
    {"GET",    SANDBOX "/audit",             space_list_audit,         false, 0},

    {"POST",   CREDENTIALS,                  space_create_credential,  false, 0},
    {"GET",    CREDENTIALS,                  space_list_credentials,   false, 0},
    {"PUT",    CREDENTIAL,                   space_update_credential,  false, 0},
    {"DELETE", CREDENTIAL,                   space_delete_credential,  false, 0},
#include "parts/management_routes.inc"
    {0},
};

const struct route space_data_plane_routes[] = {
    {"GET", "/sessions/{session_id}/events", space_stream_events, false, 0},
#include "parts/data_routes.inc"
    {0},
};

const struct route space_management_open_routes[] = {
    {"GET", "/healthz",             health_report_alive,     false, 0},
    {"GET", "/readyz",              health_report_ready,     false, 0},
    {"GET", "/openapi.json",        space_get_document,      false, 0},
    {"GET", "/api/openapi.json",    space_get_document,      false, 0},
    {"GET", "/openapi-m1.json",     space_get_m1_document,   false, 0},
    {"GET", "/api/openapi-m1.json", space_get_m1_document,   false, 0},
    {"GET", "/openapi-full.json",   space_get_full_document, false, 0},
    {"GET", "/llms.txt",            space_get_guide,         false, 0},
    {"GET", "/api/llms.txt",        space_get_guide,         false, 0},
    {0},
};

const struct route space_data_plane_open_routes[] = {
    {"GET", "/healthz", health_report_alive, false, 0},
    {"GET", "/readyz",  health_report_ready, false, 0},
    {0},
};
/* clang-format on */
