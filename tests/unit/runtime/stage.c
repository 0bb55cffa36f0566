#include "stage.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/file.h"
#include "vmm/counters.h"
#include "vmm/helpers.h"
#include "vmm/monitor.h"

/* They are sent ahead, and are more than any test needs. */
#define QEMU_ANSWERS 64

static struct {
    pid_t keeper;
    int log;
    int console;
    int monitor;
    int agent;
    int lifeline;
    struct buffer commands;
    struct sockaddr_un address;
    socklen_t address_size;
    struct buffer input;
    size_t heard_size;
    struct heard heard;
} stage;

/* The kernel picks the name, and no file is left to remove. */
static int listen_anywhere(void) {
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr *address = (struct sockaddr *)&stage.address;
    address->sa_family = AF_UNIX;
    stage.address_size = sizeof stage.address;
    if (fd < 0 || bind(fd, address, sizeof(sa_family_t)) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, address, &stage.address_size) < 0)
        fail_msg("cannot listen: %s", strerror(errno));
    return fd;
}

static void send_text(int socket, const char *text) {
    MUST(io_send(socket, text, strlen(text), NULL, SOON, &error));
}

void keeper_start(unsigned deadline_scale) {
    keeper_start_leased(deadline_scale, "/dev/null", QEMU_ANSWERS);
}

void keeper_start_leased(unsigned deadline_scale, const char *lease_path, int answers) {
    keeper_stop(NULL);
    stage.input = BUFFER_WITH_LIMIT(4 * FRAME_SIZE_MAX);
    stage.log = memfd_create("log", MFD_CLOEXEC);

    stage.commands = BUFFER_WITH_LIMIT(MIB);

    int fds[KEEPER_FD_LIFELINE + 1] = {-1, stage.log, stage.log, listen_anywhere()};
    fds[KEEPER_FD_LEASE] = MUST(file_open(AT_FDCWD, lease_path, O_RDONLY, &error));
    MUST(io_socket_pair(&stage.lifeline, &fds[KEEPER_FD_LIFELINE], &error));
    MUST(io_socket_pair(&stage.console, &fds[KEEPER_FD_CONSOLE], &error));
    MUST(io_socket_pair(&stage.monitor, &fds[KEEPER_FD_MONITOR], &error));
    MUST(io_socket_pair(&stage.agent, &fds[KEEPER_FD_AGENT], &error));
    send_text(stage.monitor, "{\"QMP\": {}}\r\n");
    for (int i = 0; i <= answers; i++)
        send_text(stage.monitor, "{\"return\": {}}\r\n");

    /* A keeper never exits by itself, so it is tied to this process in case that crashes. */
    AUTO_FREE char *setpriv = child_find_program("setpriv");
    AUTO_FREE char *scale = text_format("%u", deadline_scale);
    AUTO_FREE char *keeper = NULL;
    assert_non_null(setpriv);
    MUST(helper_find("berth-keeper", &keeper, &error));
    char *arguments[] = {setpriv, "--pdeathsig", "KILL", keeper, "qemu", scale, NULL};
    stage.keeper =
        MUST(child_start(&(struct child_request){arguments, NULL, fds, ARRAY_SIZE(fds)}, &error));

    for (size_t i = KEEPER_FD_LISTENER; i < ARRAY_SIZE(fds); i++)
        close(fds[i]);
}

void keeper_start_linked(void) {
    keeper_start(UNHURRIED);
    link_up();
}

int keeper_stop(void **state __attribute__((unused))) {
    if (stage.keeper == 0)
        return 0;

    int status = 0;
    char log[16 * KIB] = {0};
    kill(stage.keeper, SIGKILL);
    waitpid(stage.keeper, &status, 0);
    ssize_t printed = pread(stage.log, log, sizeof log - 1, 0);

    close_fd(&stage.log);
    close_fd(&stage.console);
    close_fd(&stage.monitor);
    close_fd(&stage.agent);
    close_fd(&stage.lifeline);
    buffer_clear(&stage.commands);
    message_clear(&stage.heard.message);
    buffer_clear(&stage.input);
    memset(&stage, 0, sizeof stage);

    if (printed != 0 || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        fail_msg("the keeper's wait status is %d, and it printed: %s", status, log);
    return 0;
}

struct call client_sends(struct message request) {
    struct call call = CALL_ON(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (call.socket < 0 ||
        connect(call.socket, (struct sockaddr *)&stage.address, stage.address_size) < 0)
        fail_msg("cannot reach the keeper: %s", strerror(errno));
    MUST(call_send(&call, &request, NULL, SOON, &error));
    return call;
}

int client_asks(struct message request, struct error *error) {
    AUTO(call_close) struct call call = client_sends(request);
    return call_receive(&call, SOON, error);
}

bool client_has_reply(const struct call *call) {
    return io_wait(call->socket, POLLIN, deadline_in(0), NULL) > 0;
}

void expect_health(enum vm_health health, const char *detail) {
    struct message watch = {MESSAGE_WATCH, .watch = {health == HEALTH_WELL ? 0 : HOUR}};
    AUTO(call_close) struct call call = client_sends(watch);
    MUST(call_receive(&call, SOON, &error));
    assert_string_equal(call.reply.health.detail, detail);
    assert_int_equal(call.reply.health.health, health);
}

const struct heard *agent_hears(enum message_type type) {
    struct heard *heard = &stage.heard;
    struct buffer *input = &stage.input;
    message_clear(&heard->message);
    buffer_consume(input, TAKE(stage.heard_size, 0));

    struct frame frame = {0};
    while (!MUST(frame_parse(input->data, input->length, &frame, &stage.heard_size, &error)))
        MUST(io_receive(stage.agent, input, 256 * KIB, NULL, SOON, &error));
    assert_int_equal(frame.type, type);

    MUST(message_decode(&frame, &heard->message, &error));
    heard->channel = frame.channel;
    heard->padding = (size_t)(frame.payload - input->data) - FRAME_HEADER_SIZE;
    return heard;
}

bool agent_has_input(void) {
    return stage.input.length > stage.heard_size ||
           io_wait(stage.agent, POLLIN, deadline_in(0), NULL) > 0;
}

void agent_says(uint32_t channel, struct message message) {
    AUTO(buffer_clear) struct buffer frame = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    message_append(&frame, channel, &message);
    assert_false(frame.failed);
    agent_says_bytes(frame.data, frame.length);
}

void agent_says_bytes(const void *bytes, size_t length) {
    MUST(io_send(stage.agent, bytes, length, NULL, SOON, &error));
}

void link_up(void) {
    AUTO(call_close) struct call link = client_sends((struct message){.type = MESSAGE_LINK});
    agent_says(
        0, (struct message){MESSAGE_WELCOME, .hello = agent_hears(MESSAGE_HELLO)->message.hello});
    MUST(call_receive(&link, SOON, &error));
}

bool vmm_has_heard(const char *command) {
    struct buffer *commands = &stage.commands;
    MUST(io_receive_available(stage.monitor, commands, 64 * KIB, NULL, &error));
    AUTO_FREE char *wanted = text_format("{\"execute\":\"%s\"}", command);
    const char *found = strstr(buffer_text(commands), wanted);
    if (found)
        buffer_consume(commands, (size_t)(found - buffer_text(commands)) + strlen(wanted));
    return found;
}

void vmm_hears(const char *command) {
    while (!vmm_has_heard(command))
        MUST(io_wait(stage.monitor, POLLIN, SOON, &error));
}

bool lifeline_is_cut(struct deadline deadline) {
    return io_wait(stage.lifeline, POLLIN, deadline, NULL) > 0;
}

uint64_t keeper_sleeps(void) {
    AUTO_FREE char *folder = text_format("/proc/%d", stage.keeper);
    return COUNTERS_SUM(folder, "status", "voluntary_ctxt_switches:");
}

void console_prints(const char *text) {
    send_text(stage.console, text);
}

void console_closes(void) {
    close_fd(&stage.console);
}
