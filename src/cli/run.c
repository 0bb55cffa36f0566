#include <signal.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/discovery.h"
#include "cli/remote_command.h"
#include "cli/remote_sandbox.h"
#include "cli/signals.h"
#include "cli/verbs.h"

struct run {
    const struct settings *settings;
    struct remote remote;
    struct remote_sandbox sandbox;
    struct command_outcome outcome;
};

static int check_settings(const struct settings *settings, struct error *error) {
    if (settings->allowed_hosts.count > 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "--allow (BERTH_ALLOW) is not available yet: this version has no gateway, "
                         "so a sandbox cannot reach any host");

    for (size_t i = 0; i < settings->operands.count; i++) {
        const char *word = settings->operands.items[i];
        if (!utf8_is_valid(word, strlen(word)))
            return error_set(error, ERROR_INVALID,
                             "word %zu of the command is not UTF-8, which the API needs: \"%s\"",
                             i + 1, word);
    }
    return 0;
}

static json_t *size_if_given(unsigned size) {
    return size > 0 ? json_integer(size) : NULL;
}

static json_t *describe_sandbox(const struct settings *settings) {
    /* clang-format off */
    return json_pack("{s:s, s:s, s:{s:o*, s:o*, s:o*}}",
        "template",  settings->template,
        "name",      "berth run",
        "resources",
            "vcpu",       size_if_given(settings->vcpu),
            "memory_mib", size_if_given(settings->memory_mib),
            "disk_mib",   size_if_given(settings->disk_mib));
    /* clang-format on */
}

static json_t *describe_command(const struct settings *settings) {
    json_t *environment = json_object();
    for (size_t i = 0; i < settings->environment.count; i++) {
        const char *entry = settings->environment.items[i];
        size_t length = strcspn(entry, "=");
        json_object_setn_new(environment, entry, length, json_string(entry + length + 1));
    }

    /* clang-format off */
    return json_pack("{s:o, s:o, s:s*, s:s*, s:s*}",
        "command", json_from_text_list(&settings->operands),
        "env",     environment,
        "user",    settings->user,
        "cwd",     settings->cwd,
        "timeout", settings->timeout);
    /* clang-format on */
}

static int run_command(struct run *run, struct error *error) {
    TRY(check_settings(run->settings, error));
    json_auto_t *sandbox = describe_sandbox(run->settings);
    json_auto_t *command = describe_command(run->settings);
    if (!sandbox || !command)
        return error_set(error, ERROR_INTERNAL, "cannot put the request into JSON");

    run->remote.cancel_fd = TRY(signals_open(error));
    TRY(client_new(&run->remote.client, error));
    TRY(discovery_find(&run->remote, run->settings->server_directory, error));

    TRY(error_wrap(remote_sandbox_create(&run->remote, sandbox, &run->sandbox, error), error,
                   "creating the sandbox"));
    return remote_command_run(&run->remote, &run->sandbox.id, command, &run->outcome, error);
}

/* Says what the output does not show, and returns the exit status. */
static int report(const struct command_outcome *outcome, const struct error *error) {
    if (outcome->output_lost)
        log_warning("some output was lost: the command wrote more than the sandbox keeps while "
                    "nothing was reading");

    switch (outcome->end) {
    case COMMAND_EXITED:
        return outcome->exit_code;
    case COMMAND_TIMED_OUT:
        log_error("the command timed out, and was killed");
        return STATUS_TIMED_OUT;
    case COMMAND_OUT_OF_MEMORY:
        log_error("the command ran out of memory, and was killed; --memory gives it more");
        return outcome->exit_code;
    case COMMAND_UNREAD:
        return STATUS_SIGNAL_BASE + SIGPIPE;
    case COMMAND_NOT_FOUND:
        log_error("%s", error->message);
        return STATUS_NOT_FOUND;
    case COMMAND_NOT_EXECUTABLE:
        log_error("%s", error->message);
        return STATUS_NOT_EXECUTABLE;
    case COMMAND_UNFINISHED:
        break;
    }

    if (error->code != ERROR_INTERRUPTED)
        log_error("%s", error->message);
    return STATUS_RUN_FAILED;
}

int verb_run(const struct settings *settings) {
    struct run run = {.settings = settings, .remote.cancel_fd = -1};
    struct error error = {0};

    run_command(&run, &error);

    /* The delete comes before the report, which could block on a full pipe. */
    struct error delete_error = {0};
    int deleted = remote_sandbox_delete(&run.remote, &run.sandbox, &delete_error);
    int status = report(&run.outcome, &error);
    if (deleted < 0) {
        log_error("%s", delete_error.message);
        status = STATUS_RUN_FAILED;
    }

    int signal_number = signals_take(run.remote.cancel_fd);
    close_fd(&run.remote.cancel_fd);
    remote_clear(&run.remote);
    if (signal_number != 0)
        signals_die_of(signal_number);
    return status;
}
