#include "control/watching.h"

#include "base/text.h"
#include "control/process_context.h"
#include "wire/path.h"

#define BUSY_PATIENCE (30 * SECOND)

int watching_locate(struct control *control, const struct sandbox *sandbox, const char *path,
                    size_t length_max, struct text_list *paths, struct error *error) {
    AUTO(process_context_clear) struct process_context context = {0};
    if (!text_equal(path, "~") && !text_after(path, "~/")) {
        TRY(control_process_context(control, sandbox, NULL, path, NULL, &context, error));
        path = context.directory;
    }

    if (strlen(path) > length_max)
        return error_set(error, ERROR_INVALID, "the folder's whole path is over %zu bytes",
                         length_max);
    text_list_add(paths, path);
    return 0;
}

static bool is_busy(const struct message *reply) {
    return reply->type == MESSAGE_WATCHER ? reply->watcher.busy : reply->changes.busy;
}

static int explain(int result, struct error *error) {
    if (result == -ERROR_UNSUPPORTED)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this sandbox's agent is from before Berth could watch files; stop and "
                         "start it, or make a new one");
    return result;
}

int watching_ask(struct subscription *subscription, const struct message *request,
                 struct call *call, struct error *error) {
    struct deadline deadline = deadline_in_scaled(BUSY_PATIENCE);
    do {
        if (deadline_passed(deadline))
            return error_set(error, ERROR_UNAVAILABLE,
                             "sandbox %s is still reading the folders to watch; try again",
                             subscription->sandbox.text);

        int result = agent_ask(subscription, request, call, error);
        if (result == -ERROR_NOT_FOUND && call->reply.type == MESSAGE_FAILURE &&
            !*call->reply.failure.field)
            error_add_detail(error, "resource", "path");
        TRY(explain(result, error));
    } while (is_busy(&call->reply));
    return 0;
}

int watching_check_path(const char *root, const char *name, struct error *error) {
    AUTO_FREE char *rest = text_format("/%s", name);
    if ((!text_equal(root, "/") && !path_is_plain(root)) || (*name && !path_is_plain(rest)))
        return error_set(error, ERROR_PROTOCOL,
                         "the guest named a file by a path that is not plain");
    return 0;
}
