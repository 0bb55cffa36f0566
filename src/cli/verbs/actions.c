#include "cli/verbs/actions.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/client/names.h"
#include "cli/text/activity.h"

struct target {
    struct sandbox_id id;
    json_t *accepted;
    struct error failure;
};

int actions_apply(struct invocation *invocation, const struct remote_change *change) {
    struct remote *remote = &invocation->remote;
    size_t count = invocation->settings->operands.count;
    AUTO_FREE struct target *targets = NEW_ARRAY(struct target, count);

    ACTIVITY("%s", invocation->verb->name);

    /* All are looked up first, since a deletion could give an ambiguous name a meaning. */
    for (size_t i = 0; i < count; i++)
        if (names_find_sandbox(remote, invocation->operands[i], &targets[i].id,
                               &targets[i].failure) < 0)
            targets[i].id = (struct sandbox_id){0};

    for (struct target *target = targets; target < targets + count; target++)
        if (*target->id.text)
            remote_operation_begin(remote, &target->id, change, &target->accepted,
                                   &target->failure);

    int status = EXIT_SUCCESS;
    struct deadline deadline = deadline_in(OPERATION_PATIENCE);
    for (struct target *target = targets; target < targets + count; target++) {
        size_t index = (size_t)(target - targets);
        AUTO_FREE char *share = count > 1 ? text_format(" (%zu of %zu)", index + 1, count) : NULL;
        activity_describe("%s %s%s", invocation->verb->name, invocation->operands[index],
                          share ?: "");

        json_auto_t *accepted = target->accepted;
        if (accepted &&
            remote_operation_await(remote, accepted, deadline, NULL, &target->failure) >= 0)
            continue;

        if (count > 1 && *target->id.text)
            error_prefix(&target->failure, "%s", invocation->operands[index]);
        invocation_report_one(invocation, &target->failure, &status);
    }
    return status;
}

/* The verb's name is the API's for the action. */
static int request_action(struct invocation *invocation, struct error *error) {
    (void)error;
    AUTO_FREE char *route = text_format(":%s", invocation->verb->name);
    return actions_apply(invocation, &(struct remote_change){"POST", route, NULL});
}

static int request_delete(struct invocation *invocation, struct error *error) {
    (void)error;
    return actions_apply(invocation, &(struct remote_change){"DELETE", "", NULL});
}

#define ACTION(name_, ...)               \
    {.name = name_,                      \
     .operands = "SANDBOX...",           \
     .example = "berth " name_ " build", \
     .request = request_action,          \
     .summary = __VA_ARGS__}

const struct verb action_verbs[] = {
    ACTION("pause", "Freeze sandboxes in memory"),
    ACTION("resume", "Let paused sandboxes run again"),
    ACTION("suspend", "Save sandboxes' memory and disk, and release their VMs"),
    ACTION("wake", "Let paused or suspended sandboxes carry on where they were"),
    ACTION("stop", "Shut sandboxes down, keeping only their disks"),
    ACTION("kill", "Stop sandboxes at once, without flushing their disks"),
    ACTION("start", "Boot stopped or failed sandboxes from their disks"),
    ACTION("checkpoint", "Save a state for \"berth rollback SANDBOX checkpoint\"",
           .notes = "A checkpoint replaces the one before, and goes with its sandbox.\n"),
    {
        .name = "rm",
        .aliases = "sandbox rm",
        .operands = "SANDBOX...",
        .summary = "Delete sandboxes in any state; their snapshots stay",
        .example = "berth rm $(berth ls --quiet)",
        .request = request_delete,
    },
    {0},
};
