#include "agent/transport.h"

#include <sys/socket.h>
#include <sys/uio.h>

#include <linux/vm_sockets.h>

#include "agent/loop.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "wire/message.h"

#define PORTS_FOLDER "/sys/class/virtio-ports"
#define PORT_NAME "berth"
#define PORT_PATIENCE (30 * SECOND)
#define PORT_RETRY_MICROSECONDS 2000
#define STREAM_EVENTS (EPOLLIN | EPOLLOUT | EPOLLET)

/* A port fills each part of a read from one of its buffers, and stops at a part that it cannot
 * fill. So parts of that size save a system call for every page. */
#define PORT_BUFFER_SIZE (4 * KIB)
#define READ_PARTS_MAX 16

static struct transport_callbacks callbacks;
static struct watch stream = {.fd = -1};
static struct watch listener = {.fd = -1};

static void on_stream_ready(void *owner __attribute__((unused))) {
    if (stream.ready != EPOLLOUT)
        callbacks.on_readable();
}

static int use_stream(int fd, struct error *error) {
    watch_close(&stream);
    stream = (struct watch){.fd = fd, .on_ready = on_stream_ready};
    callbacks.on_replaced();
    return watch_start(&stream, STREAM_EVENTS, error);
}

static int open_named_port(struct error *error) {
    AUTO(text_list_clear) struct text_list ports = {0};
    TRY(directory_list(AT_FDCWD, PORTS_FOLDER, &ports, error));

    for (size_t i = 0; i < ports.count; i++) {
        AUTO_FREE char *name_path = text_format(PORTS_FOLDER "/%s/name", ports.items[i]);
        AUTO_FREE char *device = text_format("/dev/%s", ports.items[i]);
        AUTO(buffer_clear) struct buffer name = BUFFER_WITH_LIMIT(KIB);
        if (file_read(AT_FDCWD, name_path, &name, NULL) >= 0 &&
            text_equal(buffer_text(&name), PORT_NAME "\n"))
            return file_open(AT_FDCWD, device, O_RDWR | O_NONBLOCK, error);
    }
    return error_set(error, ERROR_NOT_FOUND, "there is no virtio-serial port named " PORT_NAME);
}

/* The driver learns of its ports and their names some time after it has loaded. */
static int open_serial(struct error *error) {
    struct deadline deadline = deadline_in(PORT_PATIENCE);
    for (;;) {
        int fd = open_named_port(error);
        if (fd >= 0)
            return use_stream(fd, error);
        if (deadline_passed(deadline))
            return fd;
        usleep(PORT_RETRY_MICROSECONDS);
    }
}

static void on_connection(void *owner __attribute__((unused))) {
    struct sockaddr_vm peer = {0};
    socklen_t size = sizeof peer;
    AUTO_CLOSE int fd =
        accept4(listener.fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

    /* Any user in the guest can connect over vsock's loopback, and must not get to be the host. */
    if (fd < 0 || peer.svm_cid != VMADDR_CID_HOST)
        return;

    struct error error;
    if (use_stream(TAKE_FD(fd), &error) < 0)
        log_warning("%s", error.message);
}

static int open_vsock(struct error *error) {
    const struct sockaddr_vm address = {
        .svm_family = AF_VSOCK, .svm_cid = VMADDR_CID_ANY, .svm_port = WIRE_VSOCK_PORT};

    listener.on_ready = on_connection;
    listener.fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener.fd < 0 ||
        bind(listener.fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener.fd, 8) < 0)
        return error_system(error, "cannot listen on vsock port %d", WIRE_VSOCK_PORT);
    return watch_start(&listener, EPOLLIN, error);
}

int transport_open(const char *kind, struct transport_callbacks new_callbacks,
                   struct error *error) {
    callbacks = new_callbacks;
    if (text_equal(kind, "serial"))
        return open_serial(error);
    if (text_equal(kind, "vsock"))
        return open_vsock(error);
    return error_set(error, ERROR_INVALID, "berth.channel=%s is neither serial nor vsock", kind);
}

/* A connection that was reset stays open, and silent, until the next one replaces it. SIGPIPE is no
 * danger: the kernel sends init no signal that it has not asked for. */

size_t transport_read(void *ret_bytes, size_t length) {
    struct iovec parts[READ_PARTS_MAX];
    int used = 0;
    for (size_t at = 0; at < length && used < READ_PARTS_MAX; at += PORT_BUFFER_SIZE)
        parts[used++] =
            (struct iovec){(uint8_t *)ret_bytes + at, MIN(length - at, PORT_BUFFER_SIZE)};

    ssize_t count = TEMP_FAILURE_RETRY(readv(stream.fd, parts, used));
    return count < 0 ? 0 : (size_t)count;
}

size_t transport_write(const void *bytes, size_t length) {
    ssize_t count = TEMP_FAILURE_RETRY(write(stream.fd, bytes, length));
    return count < 0 ? 0 : (size_t)count;
}
