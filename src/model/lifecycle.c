#include "model/lifecycle.h"

#include "base/text.h"

#define IN(state) (1U << SANDBOX_##state)
#define ANY_STATE (IN(DELETED) - 1)

/* clang-format off */
static const struct transition transitions[] = {
    {OPERATION_CREATE,  IN(CREATING),             SANDBOX_CREATING,   WORK_CREATE,  SANDBOX_RUNNING},
    {OPERATION_PAUSE,   IN(RUNNING),              SANDBOX_PAUSING,    WORK_PAUSE,   SANDBOX_PAUSED},
    {OPERATION_RESUME,  IN(PAUSED),               SANDBOX_RESUMING,   WORK_RESUME,  SANDBOX_RUNNING},
    {OPERATION_SUSPEND, IN(RUNNING) | IN(PAUSED), SANDBOX_SUSPENDING, WORK_SUSPEND, SANDBOX_SUSPENDED},
    {OPERATION_RESTORE, IN(SUSPENDED),            SANDBOX_RESTORING,  WORK_RESTORE, SANDBOX_RUNNING},
    {OPERATION_WAKE,    IN(PAUSED),               SANDBOX_RESUMING,   WORK_RESUME,  SANDBOX_RUNNING},
    {OPERATION_WAKE,    IN(SUSPENDED),            SANDBOX_RESTORING,  WORK_RESTORE, SANDBOX_RUNNING},
    {OPERATION_STOP,    IN(RUNNING),              SANDBOX_STOPPING,   WORK_STOP,    SANDBOX_STOPPED},
    {OPERATION_KILL,    IN(RUNNING) | IN(PAUSED), SANDBOX_STOPPING,   WORK_KILL,    SANDBOX_STOPPED},
    {OPERATION_START,   IN(STOPPED) | IN(FAILED), SANDBOX_STARTING,   WORK_BOOT,    SANDBOX_RUNNING},
    /* Only if its snapshot cannot be restored on this host, which the caller checks. */
    {OPERATION_START,   IN(SUSPENDED),            SANDBOX_STARTING,   WORK_BOOT,    SANDBOX_RUNNING},
    {OPERATION_DELETE,  ANY_STATE,                SANDBOX_DELETING,   WORK_DELETE,  SANDBOX_DELETED},
};

static const struct {
    const char *name;
    bool leads_to_running;
    bool keeps_processes;
    const char *remedy;
} states[SANDBOX_STATE_COUNT] = {
    [SANDBOX_CREATING]   = {"creating",   true,  false, NULL},
    [SANDBOX_STARTING]   = {"starting",   true,  false, NULL},
    [SANDBOX_RUNNING]    = {"running",    true,  true,  NULL},
    [SANDBOX_PAUSING]    = {"pausing",    false, true,  "wake"},
    [SANDBOX_PAUSED]     = {"paused",     false, true,  "wake"},
    [SANDBOX_RESUMING]   = {"resuming",   true,  true,  NULL},
    [SANDBOX_SUSPENDING] = {"suspending", false, true,  "wake"},
    [SANDBOX_SUSPENDED]  = {"suspended",  false, true,  "wake"},
    [SANDBOX_RESTORING]  = {"restoring",  true,  true,  NULL},
    [SANDBOX_STOPPING]   = {"stopping",   false, false, "start"},
    [SANDBOX_STOPPED]    = {"stopped",    false, false, "start"},
    [SANDBOX_FAILED]     = {"failed",     false, false, NULL},
    [SANDBOX_DELETING]   = {"deleting",   false, false, NULL},
    [SANDBOX_DELETED]    = {"deleted",    false, false, NULL},
};

static const char *const verbs[OPERATION_KIND_COUNT] = {
    [OPERATION_CREATE]  = "create",
    [OPERATION_DELETE]  = "delete",
    [OPERATION_PAUSE]   = "pause",
    [OPERATION_RESUME]  = "resume",
    [OPERATION_SUSPEND] = "suspend",
    [OPERATION_RESTORE] = "restore",
    [OPERATION_WAKE]    = "wake",
    [OPERATION_STOP]    = "stop",
    [OPERATION_KILL]    = "kill",
    [OPERATION_START]   = "start",
    [OPERATION_SNAPSHOT] = "snapshot",
    [OPERATION_CHECKPOINT] = "checkpoint",
    [OPERATION_ROLLBACK] = "rollback",
    [OPERATION_FORK] = "fork",
    [OPERATION_UPDATE] = "update",
    [OPERATION_ENABLE_SNAPSHOTS] = "enable_snapshots",
    [OPERATION_DISABLE_SNAPSHOTS] = "disable_snapshots",
    [OPERATION_INSPECT] = "inspect",
};
/* clang-format on */

const struct transition *lifecycle_transition(enum operation_kind kind, enum sandbox_state from) {
    for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
        if (transitions[i].kind == kind && (transitions[i].from & 1U << from))
            return &transitions[i];
    return NULL;
}

bool lifecycle_already_holds(enum operation_kind kind, enum sandbox_state state) {
    for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
        if (transitions[i].kind == kind && transitions[i].to == state)
            return true;
    return false;
}

const char *sandbox_state_name(enum sandbox_state state) {
    return states[state].name;
}

bool sandbox_state_parse(const char *name, enum sandbox_state *ret_state) {
    for (*ret_state = 0; *ret_state < SANDBOX_STATE_COUNT; ++*ret_state)
        if (text_equal(states[*ret_state].name, name))
            return true;
    return false;
}

bool sandbox_state_leads_to_running(enum sandbox_state state) {
    return states[state].leads_to_running;
}

bool sandbox_state_keeps_processes(enum sandbox_state state) {
    return states[state].keeps_processes;
}

const char *sandbox_state_remedy(enum sandbox_state state) {
    return states[state].remedy;
}

const char *operation_kind_verb(enum operation_kind kind) {
    return verbs[kind];
}

bool operation_kind_parse(const char *verb, enum operation_kind *ret_kind) {
    for (*ret_kind = 0; *ret_kind < OPERATION_KIND_COUNT; ++*ret_kind)
        if (text_equal(verbs[*ret_kind], verb))
            return true;
    return false;
}

bool operation_kind_is_action(enum operation_kind kind) {
    return kind != OPERATION_CREATE && kind != OPERATION_DELETE && kind != OPERATION_INSPECT;
}
