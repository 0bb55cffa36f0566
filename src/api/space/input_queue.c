#include "api/space/input_queue.h"

#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "base/thread.h"

struct piece {
    STAILQ_ENTRY(piece) links;
    int64_t seq;
    uint64_t offset;
    struct buffer data;
    bool end;
};

struct input_queue {
    const struct api_call *call;
    struct frames replies;
    int progress;

    /* A pair. Shutting the first ends a write that waits, as a client that hangs up would. */
    int owner_end;
    int own_end;

    pthread_t thread;
    bool running;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    STAILQ_HEAD(, piece) pieces; /* the first stays while it is being written */
    size_t count;
    size_t bytes;
    bool stopping;
};

/* NULL once the queue is being freed. */
static struct piece *await_piece(struct input_queue *queue) {
    LOCK_SCOPE(&queue->lock);
    while (!queue->stopping && queue->count == 0)
        pthread_cond_wait(&queue->changed, &queue->lock);
    return queue->stopping ? NULL : STAILQ_FIRST(&queue->pieces);
}

static void drop_first(struct input_queue *queue) {
    LOCK_SCOPE(&queue->lock);
    AUTO_FREE struct piece *piece = STAILQ_FIRST(&queue->pieces);
    STAILQ_REMOVE_HEAD(&queue->pieces, links);
    queue->count--;
    queue->bytes -= piece->data.length;
    buffer_clear(&piece->data);

    pthread_cond_broadcast(&queue->changed);
    eventfd_write(queue->progress, 1);
}

static void deliver(struct input_queue *queue, const struct piece *piece) {
    const struct session *session = &queue->call->session;
    struct process_input input = {
        {piece->data.data, piece->data.length}, piece->end, piece->offset};
    struct error failure;
    int result = control_write_input(queue->call->control, &session->sandbox, session->process.text,
                                     &input, queue->own_end, DEADLINE_NEVER, &failure);

    if (result == -ERROR_INVALID)
        frame_error_name(&failure, "input_not_supported");
    if (result == -ERROR_CONFLICT && !error_find_detail(&failure, "reason"))
        frame_error_name(&failure, "input_closed");

    if (result >= 0 && piece->end)
        frames_add_accepted(&queue->replies, piece->seq);
    else if (result >= 0)
        frames_add_input_accepted(&queue->replies, piece->seq, input.offset);
    else if (result != -ERROR_DISCONNECTED)
        frames_add_refusal(&queue->replies, piece->seq, &failure);

    /* The client would wait for good for an answer that was lost. */
    if (queue->replies.failed)
        websocket_cut(queue->replies.websocket);
}

static void *run(void *argument) {
    struct input_queue *queue = argument;
    for (struct piece *piece; (piece = await_piece(queue)); drop_first(queue))
        deliver(queue, piece);
    return NULL;
}

int input_queue_start(const struct api_call *call, const struct frames *frames,
                      struct input_queue **ret_queue, struct error *error) {
    AUTO(input_queue_free) struct input_queue *queue = NEW(struct input_queue);
    *queue = (struct input_queue){
        .call = call,
        .replies = frames_beside(frames),
        .progress = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .owner_end = -1,
        .own_end = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    STAILQ_INIT(&queue->pieces);
    if (queue->progress < 0)
        return error_system(error, "cannot queue input");
    TRY(io_socket_pair(&queue->owner_end, &queue->own_end, error));
    TRY(thread_start(run, queue, &queue->thread, error));

    queue->running = true;
    *ret_queue = TAKE_POINTER(queue);
    return 0;
}

bool input_queue_has_room(struct input_queue *queue) {
    LOCK_SCOPE(&queue->lock);
    eventfd_t count = 0;
    eventfd_read(queue->progress, &count);
    return queue->bytes <= INPUT_QUEUE_BYTES_MAX && queue->count <= INPUT_QUEUE_FRAMES_MAX;
}

int input_queue_progress_fd(const struct input_queue *queue) {
    return queue->progress;
}

static void add(struct input_queue *queue, struct piece content) {
    struct piece *piece = NEW(struct piece);
    *piece = content;

    LOCK_SCOPE(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->pieces, piece, links);
    queue->count++;
    queue->bytes += piece->data.length;
    pthread_cond_broadcast(&queue->changed);
}

void input_queue_add(struct input_queue *queue, int64_t seq, uint64_t offset, struct buffer *data) {
    add(queue, (struct piece){.seq = seq, .offset = offset, .data = TAKE_STRUCT(*data)});
}

void input_queue_add_end(struct input_queue *queue, int64_t seq, uint64_t offset) {
    add(queue, (struct piece){.seq = seq, .offset = offset, .end = true});
}

void input_queue_drain(struct input_queue *queue, struct deadline deadline) {
    LOCK_SCOPE(&queue->lock);
    while (queue->count > 0 && condition_wait(&queue->changed, &queue->lock, deadline)) {
    }
}

static void ask_to_stop(struct input_queue *queue) {
    LOCK_SCOPE(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->changed);
    shutdown(queue->owner_end, SHUT_WR);
}

void input_queue_free(struct input_queue *queue) {
    if (!queue)
        return;

    if (queue->running) {
        ask_to_stop(queue);
        pthread_join(queue->thread, NULL);
    }
    while (queue->count > 0)
        drop_first(queue);

    frames_clear(&queue->replies);
    close_fd(&queue->progress);
    close_fd(&queue->owner_end);
    close_fd(&queue->own_end);
    free(queue);
}
