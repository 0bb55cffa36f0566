#include "vmm/jail.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/text.h"

#define JAIL_PATIENCE (30 * SECOND)

static void end_launcher(struct jail *jail) {
    if (jail->launcher == 0)
        return;
    close_fd(&jail->socket);
    kill(jail->launcher, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(jail->launcher, NULL, 0));
    jail->launcher = 0;
}

void jail_clear(struct jail *jail) {
    end_launcher(jail);
    text_list_clear(&jail->arguments);
    text_list_clear(&jail->environment);
    while (jail->fd_count > 0)
        close_fd(&jail->fds[--jail->fd_count]);
}

void jail_set_program(struct jail *jail, const struct program *program) {
    const char *name = basename(program->path);
    text_list_add_format(&jail->arguments, "./%s", name);
    jail_add_mount(jail, MOUNT_PROGRAM, program->path, name);
    for (size_t i = 0; i < program->libraries.count; i++)
        jail_add_mount(jail, MOUNT_PROGRAM, program->libraries.items[i],
                       program->libraries.items[i]);
}

void jail_add_mount(struct jail *jail, enum jail_mount_kind kind, const char *source,
                    const char *target) {
    if (jail->mount_count == ARRAY_SIZE(jail->mounts))
        jail->overfull = true;
    else
        jail->mounts[jail->mount_count++] = (struct jail_mount){kind, source, target};
}

int jail_add_fd(struct jail *jail, int fd) {
    if (jail->fd_count == ARRAY_SIZE(jail->fds)) {
        jail->overfull = true;
        close_fd(&fd);
        return 0;
    }
    jail->fds[jail->fd_count] = fd;
    return (int)jail->fd_count++;
}

int jail_listen_to_tap(struct jail *jail, const struct process *vmm, struct error *error) {
    jail->tap = TAP_LISTENED_TO;
    jail->tap_fd = jail_add_fd(jail, TRY(process_open(vmm, error)));
    jail_add_fd(jail, -1);
    return 0;
}

/* The descriptors that the child does not have yet go along. */
static int send_frame(const struct jail *jail, const struct schema *schema, const void *value,
                      struct deadline deadline, struct error *error) {
    AUTO(buffer_clear) struct buffer frame = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    size_t start = frame_begin(&frame, 0, 0);
    schema_encode(schema, value, &frame);
    frame_end(&frame, start);

    size_t count = jail->fd_count - jail->fds_given;
    if (frame.failed || jail->overfull || count >= frame.length)
        return error_set(error, ERROR_TOO_LARGE, "the jail would hold too much");
    for (size_t i = 0; i < count; i++) {
        struct io_fds one = {{jail->fds[jail->fds_given + i]}, 1};
        TRY(io_send(jail->socket, frame.data + i, 1, &one, deadline, error));
    }
    return io_send(jail->socket, frame.data + count, frame.length - count, NULL, deadline, error);
}

/* Reads what is left of the jail's sentence, whose start may be in `report` already. */
static int read_complaint(int socket, struct buffer *report, struct deadline deadline,
                          struct error *error) {
    int result = 0;
    while (result >= 0)
        result = io_receive(socket, report, ERROR_MESSAGE_SIZE, NULL, deadline, error);
    if (report->length > 0)
        return error_set(error, ERROR_INTERNAL, "%s", buffer_text(report));
    return result;
}

static int await_step(int socket, struct deadline deadline, struct error *error) {
    AUTO(buffer_clear) struct buffer report = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE);
    TRY(io_receive(socket, &report, 1, NULL, deadline, error));
    return report.data[0] == '\0' ? 0 : read_complaint(socket, &report, deadline, error);
}

static int await_child(int socket, struct process *ret_process, struct deadline deadline,
                       struct error *error) {
    AUTO(buffer_clear) struct buffer report = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE);
    pid_t pid = 0;
    while (report.length < sizeof pid)
        TRY(io_receive(socket, &report, sizeof pid - report.length, NULL, deadline, error));
    memcpy(&pid, report.data, sizeof pid);

    if (pid > 0) {
        int result = process_identify(pid, ret_process, error);
        if (result < 0) {
            kill(pid, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
            return result;
        }
    }

    return await_step(socket, deadline, error);
}

static int start_launcher(struct jail *jail, const char *program, struct error *error) {
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    TRY(io_socket_pair(&ours, &theirs, error));

    int fds[CHILD_FDS_MAX];
    memcpy(fds, jail->fds, jail->fd_count * sizeof(int));
    fds[jail->fd_count] = theirs;
    AUTO_FREE char *number = text_format("%zu", jail->fd_count);
    struct child_request request = {
        .arguments = (char *[]){(char *)program, number, NULL},
        .environment = (char *[]){NULL},
        .fds = fds,
        .fd_count = jail->fd_count + 1,
    };
    jail->launcher = TRY(child_start(&request, error));
    jail->socket = TAKE_FD(ours);
    while (jail->fds_given < jail->fd_count)
        close_fd(&jail->fds[jail->fds_given++]);
    return 0;
}

int jail_prepare(struct jail *jail, const struct jail_site *site, struct process *ret_process,
                 struct error *error) {
    TRY(start_launcher(jail, site->launcher, error));
    struct jail_plan plan = {
        .mode = site->mode,
        .folder = site->folder,
        .mounts = {jail->mounts, TAKE(jail->mount_count, 0)},
        .cgroups = wire_texts_of(site->cgroups),
        .cgroups_unified = site->cgroups_unified,
        .tap = jail->tap,
        .tap_fd = (uint64_t)jail->tap_fd,
    };

    struct process child = {0};
    struct deadline deadline = deadline_in_scaled(JAIL_PATIENCE);
    int result = send_frame(jail, jail_plan_schema, &plan, deadline, error);
    if (result >= 0)
        result = await_child(jail->socket, &child, deadline, error);
    if (result < 0) {
        end_launcher(jail);
        process_end(&child, NULL);
        return result;
    }
    *ret_process = child;
    return 0;
}

int jail_release(struct jail *jail, struct error *error) {
    struct jail_order order = {
        .arguments = wire_texts_of(&jail->arguments),
        .environment = wire_texts_of(&jail->environment),
        .mounts = {jail->mounts, jail->mount_count},
        .file_size_limit = jail->file_size_limit,
    };
    struct deadline deadline = deadline_in_scaled(JAIL_PATIENCE);
    TRY(send_frame(jail, jail_order_schema, &order, deadline, error));
    TRY(await_step(jail->socket, deadline, error));

    AUTO(buffer_clear) struct buffer report = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE);
    int result = read_complaint(jail->socket, &report, deadline, error);
    jail_clear(jail);
    return result == -ERROR_DISCONNECTED ? 0 : result;
}
