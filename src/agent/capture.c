#include "agent/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define TAIL_PATIENCE (3 * SECOND)
#define DEFAULT_PIPE_SIZE 65536
#define CHUNKS_PER_READ ((int)(WIRE_OUTPUT_BYTES_MAX / CHUNK_SIZE_MAX))

/* More than a terminal can hold. It tells only how much it has ready for the next read. */
#define TERMINAL_BACKLOG_MAX MIB

/* Returns false once the pipe has no writers left. */
static bool discard_some(int fd) {
    static uint8_t sink[CHUNK_SIZE_MAX];
    ssize_t count = read(fd, sink, sizeof sink);
    return count > 0 || (count < 0 && errno == EAGAIN);
}

static void on_discardable(void *owner) {
    struct watch *watch = owner;
    if (discard_some(watch->fd))
        return;
    watch_close(watch);
    free(watch);
}

/* The watch owns itself, since the writers can outlast the command's record. */
static void discard_until_closed(int fd) {
    struct watch *watch = NEW(struct watch);
    *watch = (struct watch){.fd = fd, .on_ready = on_discardable, .owner = watch};
    if (!discard_some(fd) || watch_start(watch, EPOLLIN, NULL) < 0) {
        watch_close(watch);
        free(watch);
    }
}

static size_t bytes_in_pipe(const struct capture *capture) {
    /* What is written to a terminal reaches its other side a moment later, or when that asks. */
    if (capture->is_terminal)
        poll(&(struct pollfd){capture->pipe.fd, POLLIN, 0}, 1, 0);

    int count = 0;
    return ioctl(capture->pipe.fd, FIONREAD, &count) < 0 ? 0 : (size_t)count;
}

static size_t backlog_at_most(const struct capture *capture) {
    size_t present = bytes_in_pipe(capture);
    return capture->is_terminal && present > 0 ? TERMINAL_BACKLOG_MAX : present;
}

static void release_tail(struct capture *capture) {
    struct chunk *chunk = chunk_new(capture->stream, capture->tail_length);
    memcpy(chunk->data, capture->tail, capture->tail_length);
    ring_append(capture->ring, chunk);
    capture->tail_length = 0;
    timer_stop(&capture->tail_timer);
}

static void on_tail_overdue(void *owner) {
    struct capture *capture = owner;

    /* The rest of the character may be in a pipe that is being held back. */
    if (bytes_in_pipe(capture) > 0)
        return;
    release_tail(capture);
    capture->on_change(capture->owner);
}

static void end_stream(struct capture *capture) {
    release_tail(capture);
    watch_stop(&capture->pipe);
    if (capture->is_terminal)
        watch_close(&capture->pipe);
    else
        discard_until_closed(TAKE_FD(capture->pipe.fd));
}

/* Takes over a chunk that has `length` bytes, and room for the tail to go before them. */
static void add_chunk(struct capture *capture, struct chunk *chunk, size_t length) {
    size_t carried = capture->tail_length;
    if (carried > 0) {
        memmove(chunk->data + carried, chunk->data, length);
        memcpy(chunk->data, capture->tail, carried);
        length += carried;
    }

    capture->tail_length = utf8_incomplete_tail(chunk->data, length);
    chunk->length = (uint32_t)(length - capture->tail_length);
    memcpy(capture->tail, chunk->data + chunk->length, capture->tail_length);
    ring_append(capture->ring, chunk);
}

/* Reads up to `wanted` bytes into new chunks, and returns what readv() did. It is one call because
 * each that finds the pipe full hands the CPU to the writer. */
static ssize_t read_chunks(struct capture *capture, size_t wanted) {
    struct chunk *chunks[CHUNKS_PER_READ];
    struct iovec parts[CHUNKS_PER_READ];
    int used = 0;
    for (; wanted > 0 && used < CHUNKS_PER_READ; used++) {
        size_t length = MIN(wanted, CHUNK_SIZE_MAX - sizeof capture->tail);
        chunks[used] = chunk_new(capture->stream, length + sizeof capture->tail);
        parts[used] = (struct iovec){chunks[used]->data, length};
        wanted -= length;
    }

    ssize_t count = readv(capture->pipe.fd, parts, used);
    size_t left = (size_t)MAX(count, 0);
    for (int i = 0; i < used; i++) {
        size_t length = MIN(left, parts[i].iov_len);
        if (length > 0)
            add_chunk(capture, chunks[i], length);
        else
            free(chunks[i]);
        left -= length;
    }

    if (count > 0 && capture->tail_length > 0)
        timer_start(&capture->tail_timer, TAIL_PATIENCE);
    else if (count > 0)
        timer_stop(&capture->tail_timer);
    return count;
}

/* A pipe that was found full gets room for a whole OUTPUT, which saves round trips. */
static void widen_if_full(struct capture *capture, size_t present) {
    if (capture->widened || present < DEFAULT_PIPE_SIZE)
        return;
    capture->widened = true;
    if (fcntl(capture->pipe.fd, F_GETPIPE_SZ) == DEFAULT_PIPE_SIZE)
        fcntl(capture->pipe.fd, F_SETPIPE_SZ, (int)WIRE_OUTPUT_BYTES_MAX);
}

static void on_readable(void *owner) {
    struct capture *capture = owner;

    /* A pipe that is empty and has no writers needs no reading. */
    if (capture->pipe.ready == EPOLLHUP && !capture->is_terminal) {
        release_tail(capture);
        watch_close(&capture->pipe);
        capture->on_change(capture->owner);
        return;
    }
    if (capture->allowance == 0) {
        watch_stop(&capture->pipe);
        return;
    }

    /* Asking first gives each chunk its exact size. One byte is enough to see the pipe's end. */
    size_t present = bytes_in_pipe(capture);
    if (capture->finishing)
        present = MIN(present, capture->left);
    size_t wanted = MAX(1, MIN(present, capture->allowance));
    widen_if_full(capture, present);

    ssize_t count = read_chunks(capture, wanted);
    size_t taken = (size_t)MAX(count, 0);

    /* The command's user can read the pipe too, so what was counted may have gone. */
    if (capture->finishing)
        capture->left = MIN(capture->left - taken, backlog_at_most(capture));
    if (count == 0 || (capture->finishing && capture->left == 0))
        end_stream(capture);
    capture->on_change(capture->owner);
}

void capture_init(struct capture *capture, int fd, enum output_stream stream, struct ring *ring,
                  void (*on_change)(void *owner), void *owner) {
    *capture = (struct capture){
        .pipe = {.fd = fd, .on_ready = on_readable, .owner = capture},
        .is_terminal = fd >= 0 && isatty(fd),
        .stream = stream,
        .ring = ring,
        .on_change = on_change,
        .owner = owner,
        .tail_timer = {.on_due = on_tail_overdue, .owner = capture},
    };
}

void capture_allow(struct capture *capture, size_t allowance) {
    capture->allowance = allowance;

    struct error error;
    if (allowance > 0 && !capture_has_ended(capture) &&
        watch_start(&capture->pipe, EPOLLIN, &error) < 0)
        log_warning("a command's output is stuck: %s", error.message);
}

void capture_finish(struct capture *capture) {
    if (capture_has_ended(capture))
        return;

    capture->finishing = true;
    capture->left = backlog_at_most(capture);
    if (capture->left == 0) {
        end_stream(capture);
        capture->on_change(capture->owner);
    }
}

bool capture_has_ended(const struct capture *capture) {
    return capture->pipe.fd < 0;
}

void capture_clear(struct capture *capture) {
    timer_stop(&capture->tail_timer);
    watch_close(&capture->pipe);
}
