#include "api/space/routes.h"

#include "api/health.h"
#include "model/lifecycle.h"

#define SANDBOX "/sandboxes/{sandbox_id}"
#define PROCESS SANDBOX "/processes/{process_id}"

/* clang-format off */
const struct route space_management_routes[] = {
    /* method  path                          handler               key    argument */
    {"POST",   "/sandboxes",                 space_create_sandbox, true,  0},
    {"GET",    "/sandboxes",                 space_list_sandboxes, false, 0},
    {"GET",    SANDBOX,                      space_get_sandbox,    false, 0},
    {"DELETE", SANDBOX,                      space_change_sandbox, true,  OPERATION_DELETE},
    {"POST",   SANDBOX ":pause",             space_change_sandbox, true,  OPERATION_PAUSE},
    {"POST",   SANDBOX ":suspend",           space_change_sandbox, true,  OPERATION_SUSPEND},
    {"POST",   SANDBOX ":wake",              space_change_sandbox, true,  OPERATION_WAKE},
    {"POST",   SANDBOX ":resume",            space_change_sandbox, true,  OPERATION_RESUME},
    {"POST",   SANDBOX ":restore",           space_change_sandbox, true,  OPERATION_RESTORE},
    {"POST",   SANDBOX ":stop",              space_change_sandbox, true,  OPERATION_STOP},
    {"POST",   SANDBOX ":start",             space_change_sandbox, true,  OPERATION_START},
    {"POST",   SANDBOX ":kill",              space_change_sandbox, true,  OPERATION_KILL},
    {"POST",   SANDBOX "/commands",          space_create_command, true,  0},
    {"GET",    SANDBOX "/processes",         space_list_processes, false, 0},
    {"GET",    PROCESS,                      space_get_process,    false, 0},
    {"POST",   PROCESS ":signal",            space_signal_process, false, 0},
    {"POST",   PROCESS ":kill",              space_kill_process,   false, 0},
    {"GET",    "/operations/{operation_id}", space_get_operation,  false, 0},
    {0},
};

const struct route space_data_plane_routes[] = {
    {"GET", "/sessions/{session_id}/events", space_stream_events, false, 0},
    {0},
};

const struct route space_management_open_routes[] = {
    {"GET", "/healthz",             health_report_alive,   false, 0},
    {"GET", "/readyz",              health_report_ready,   false, 0},
    {"GET", "/openapi.json",        space_get_document,    false, 0},
    {"GET", "/api/openapi.json",    space_get_document,    false, 0},
    {"GET", "/openapi-m1.json",     space_get_m1_document, false, 0},
    {"GET", "/api/openapi-m1.json", space_get_m1_document, false, 0},
    {0},
};

const struct route space_data_plane_open_routes[] = {
    {"GET", "/healthz", health_report_alive, false, 0},
    {"GET", "/readyz",  health_report_ready, false, 0},
    {0},
};
/* clang-format on */
