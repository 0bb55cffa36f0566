#include "node/apps.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/process_context.h"
#include "vmm/vm.h"

#define CALL_PATIENCE (30 * SECOND)
#define CHECK_DELAY_FIRST 50
#define CHECK_DELAY_MAX 500

/* How long apps without a check are watched, to catch one that fails at once. */
#define LAUNCH_WATCH SECOND

/* How long a process may be silent before what it has printed is taken to be all. */
#define OUTPUT_LULL 200

#define OUTPUT_KEPT (8 * KIB)
#define OUTPUT_IN_ERROR 400

struct starter {
    const char *vm;
    const struct image_config *config;
    const struct observer *observer;
};

struct process_name {
    char text[WIRE_PROCESS_ID_MAX + 1];
};

static struct process_name name_of(const struct image_app *app, unsigned check) {
    struct process_name name;
    AUTO_FREE char *text =
        check > 0 ? text_format("ready-%s-%u", app->name, check) : text_format("app-%s", app->name);
    text_copy(name.text, sizeof name.text, text);
    return name;
}

PRINTF_LIKE(2) static void say(const struct starter *starter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *line = text_format_list(format, arguments);
    va_end(arguments);

    text_make_printable(line);
    if (starter->observer->log)
        starter->observer->log(starter->observer->context, line);
}

static int rest(const struct starter *starter, struct deadline until, struct error *error) {
    if (io_wait(starter->observer->cancel_fd, POLLIN, until, NULL) > 0)
        return error_set(error, ERROR_INTERRUPTED, "interrupted");
    return 0;
}

/* Each call has a connection of its own, since a reader that stayed would hold the process back. */
static int ask(const struct starter *starter, const struct message *request,
               struct wire_status *ret_status, struct error *error) {
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(vm_connect(starter->vm, &call, error));
    TRY(call_ask(&call, request, deadline_in_scaled(CALL_PATIENCE), error));
    *ret_status = call.reply.process.status;
    return 0;
}

static int spawn(const struct starter *starter, const struct image_app *app, unsigned check,
                 int64_t timeout, struct error *error) {
    const struct image_config *image = starter->config;
    AUTO(process_context_clear) struct process_context context = {0};
    process_context_add(&context, image->user, image->directory, &image->environment);
    process_context_add(&context, app->user, app->directory, &app->environment);

    struct process_name name = name_of(app, check);
    struct message request = {
        MESSAGE_SPAWN,
        .spawn = {name.text, wire_texts_of(check > 0 ? &app->readiness : &app->command),
                  wire_texts_of(&context.environment), context.directory, context.user,
                  (uint64_t)timeout},
    };
    return ask(starter, &request, &(struct wire_status){0}, error);
}

static int get_status(const struct starter *starter, const struct image_app *app, unsigned check,
                      struct wire_status *ret_status, struct error *error) {
    struct process_name name = name_of(app, check);
    return ask(starter, &(struct message){MESSAGE_GET_PROCESS, .process_name = {name.text}},
               ret_status, error);
}

static bool has_succeeded(const struct wire_status *status) {
    return status->state == PROCESS_EXITED && status->exit_code == 0;
}

/* One that exits with 0 has not failed: it may have left a daemon behind. */
static int require_unfailed(const struct starter *starter, const struct image_app *app,
                            struct error *error) {
    struct wire_status status;
    TRY(get_status(starter, app, 0, &status, error));
    if (status.state == PROCESS_RUNNING || has_succeeded(&status))
        return 0;
    if (status.state == PROCESS_EXITED)
        return error_set(error, ERROR_PRECONDITION, "it exited with status %" PRIu64,
                         status.exit_code);
    if (status.state == PROCESS_OUT_OF_MEMORY)
        return error_set(error, ERROR_PRECONDITION, "it ran out of memory");
    return error_set(error, ERROR_PRECONDITION, "it was ended by signal %" PRIu64, status.signal);
}

/* Counts its checks in *checks. */
static int await_ready(const struct starter *starter, const struct image_app *app, unsigned *checks,
                       struct error *error) {
    struct deadline deadline = deadline_in_scaled(app->timeout);
    struct wire_status check = {.state = PROCESS_EXITED};

    for (int64_t delay = CHECK_DELAY_FIRST; !deadline_passed(deadline);
         delay = MIN(delay + CHECK_DELAY_FIRST, CHECK_DELAY_MAX)) {
        if (check.state != PROCESS_RUNNING)
            TRY(error_wrap(spawn(starter, app, ++*checks, MAX(deadline_left(deadline), 1), error),
                           error, "its readiness check"));
        TRY(rest(starter, deadline_in(delay), error));
        TRY(get_status(starter, app, *checks, &check, error));
        TRY(require_unfailed(starter, app, error));
        if (has_succeeded(&check))
            return 0;
    }
    return error_set(error, ERROR_PRECONDITION,
                     "its readiness check did not pass within %" PRId64 " s (tries: %u)",
                     app->timeout / SECOND, *checks);
}

static void keep_end(struct buffer *output, struct wire_bytes data) {
    size_t length = MIN(data.length, OUTPUT_KEPT);
    if (output->length + length > OUTPUT_KEPT)
        buffer_consume(output, output->length + length - OUTPUT_KEPT);

    for (size_t i = data.length - length; i < data.length; i++)
        if (data.data[i] != '\0' && data.data[i] != '\r')
            buffer_append(output, data.data[i] == '\t' ? (const uint8_t *)" " : &data.data[i], 1);
}

/* Gives what can be had: this is only to explain a failure. */
static void read_output(const struct starter *starter, const struct image_app *app, unsigned check,
                        struct buffer *output) {
    struct deadline deadline = deadline_in_scaled(5 * SECOND);
    struct process_name name = name_of(app, check);
    struct message request = {MESSAGE_READ, .read = {name.text, 0}};
    AUTO(call_close) struct call call = CALL_ON(-1);
    bool more = vm_connect(starter->vm, &call, NULL) >= 0;

    while (more && !deadline_passed(deadline) &&
           call_ask(&call, &request, deadline_in_scaled(OUTPUT_LULL), NULL) >= 0) {
        const struct wire_output *reply = &call.reply.output;
        request.read.offset = reply->offset;
        for (size_t i = 0; i < reply->chunks.count; i++) {
            keep_end(output, reply->chunks.items[i].data);
            request.read.offset += reply->chunks.items[i].data.length;
        }
        more = reply->status.state == PROCESS_RUNNING;
    }
}

/* Logs the end of a process's output, and appends it to `summary` as one line. */
static void show_output(const struct starter *starter, const struct image_app *app, unsigned check,
                        struct buffer *summary) {
    AUTO(buffer_clear) struct buffer output = BUFFER_WITH_LIMIT(OUTPUT_KEPT);
    read_output(starter, app, check, &output);

    char *lines = (char *)output.data;
    for (const char *line; (line = strsep(&lines, "\n"));) {
        if (!*line)
            continue;
        say(starter, "%s%s: %.1024s", app->name, check > 0 ? " (check)" : "", line);
        buffer_append_format(summary, "%s%s", summary->length > 0 ? " | " : "", line);
    }
}

/* The guest chooses the code of `cause`, and callers act on the code, so it is replaced. */
static int give_up(const struct starter *starter, const struct image_app *app, unsigned checks,
                   const struct error *cause, struct error *error) {
    TRY(rest(starter, deadline_in(0), error));
    AUTO(buffer_clear) struct buffer summary = BUFFER_WITH_LIMIT(8 * OUTPUT_KEPT);
    if (checks > 0)
        show_output(starter, app, checks, &summary);
    show_output(starter, app, 0, &summary);

    if (!app->required) {
        say(starter, "app %s failed, and is not required: %s", app->name, cause->message);
        return 0;
    }
    const char *end = buffer_text(&summary) + summary.length - MIN(summary.length, OUTPUT_IN_ERROR);
    return error_set_detail(error, ERROR_PRECONDITION, "reason", "app_failed",
                            "app %s failed: %.256s%s%s", app->name, cause->message,
                            *end ? "; its output ends: " : "", end);
}

/* Returns whether the app is up. */
static int start(const struct starter *starter, const struct image_app *app, struct error *error) {
    struct error cause;
    unsigned checks = 0;
    say(starter, "starting app %s", app->name);
    if (spawn(starter, app, 0, 0, &cause) < 0 ||
        (app->readiness.count > 0 && await_ready(starter, app, &checks, &cause) < 0))
        return give_up(starter, app, checks, &cause, error);

    if (checks > 0)
        say(starter, "app %s is ready", app->name);
    return 1;
}

int apps_start(const char *vm, const struct image_config *config, bool carry_on,
               const struct observer *observer, struct error *error) {
    const struct starter starter = {vm, config, observer};
    const struct image_apps *apps = &config->apps;
    struct deadline watch = deadline_in(0);
    bool up[IMAGE_APPS_MAX] = {0};
    int failure = 0;

    for (size_t i = 0; i < apps->count; i++) {
        int result = start(&starter, &apps->items[i], error);
        if (result < 0 && !carry_on)
            return result;
        failure = result < 0 ? result : failure;
        up[i] = result > 0;
        if (up[i] && apps->items[i].readiness.count == 0)
            watch = deadline_in_scaled(LAUNCH_WATCH);
    }
    if (carry_on)
        return failure;

    struct error cause;
    TRY(rest(&starter, watch, error));
    for (size_t i = 0; i < apps->count; i++)
        if (up[i] && require_unfailed(&starter, &apps->items[i], &cause) < 0)
            TRY(give_up(&starter, &apps->items[i], 0, &cause, error));
    return 0;
}
