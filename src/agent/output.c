#include "agent/output.h"

#include "agent/budget.h"
#include "agent/capture.h"
#include "base/memory.h"

#define CAPACITY_MAX MIB
#define CAPACITY_MIN (4 * KIB)
#define READER_PATIENCE (30 * SECOND)
#define RECONNECT_PATIENCE (10 * SECOND)

/* Output from `offset` on may not be overwritten before `until`, in running time. */
struct hold {
    uint64_t offset;
    int64_t until;
};

struct output_reader {
    struct output *output;
    struct channel *channel;
    struct hold hold;
    enum output_gap gap; /* of the offset that it asked for, when it asked */
    LIST_ENTRY(output_reader) entry;
};

struct pool {
    TAILQ_HEAD(, output) outputs; /* in the order they came */
    size_t cost;
};

struct output {
    struct ring ring;
    struct capture captures[2];
    struct wire_status status;

    LIST_HEAD(, output_reader) readers;
    struct hold reconnect; /* for the readers that a HELLO took away */
    struct timer hold_timer;

    struct pool *pool;
    size_t cost; /* as counted in the pool */
    TAILQ_ENTRY(output) entry;
};

static struct pool active = {.outputs = TAILQ_HEAD_INITIALIZER(active.outputs)};
static struct pool kept = {.outputs = TAILQ_HEAD_INITIALIZER(kept.outputs)};
static size_t capacity = CAPACITY_MAX;

static bool is_complete(const struct output *output) {
    return output->status.state != PROCESS_RUNNING && capture_has_ended(&output->captures[0]) &&
           capture_has_ended(&output->captures[1]);
}

/* Counts the output's present cost in `pool`, which may be another than before, or NULL. */
static void count_in(struct output *output, struct pool *pool) {
    if (output->pool)
        output->pool->cost -= output->cost;
    output->cost = ring_cost(&output->ring);
    if (pool)
        pool->cost += output->cost;

    if (output->pool && output->pool != pool)
        TAILQ_REMOVE(&output->pool->outputs, output, entry);
    if (pool && output->pool != pool)
        TAILQ_INSERT_TAIL(&pool->outputs, output, entry);
    output->pool = pool;
}

static struct hold join_holds(struct hold a, struct hold b) {
    return (struct hold){MAX(a.offset, b.offset), MAX(a.until, b.until)};
}

/* Brings the ring, the pipes and the pools into line with the readers and the capacity. */
static void apply_hold(struct output *output) {
    int64_t now = running_time();
    bool awaits_reconnect = output->reconnect.until > now;
    if (!awaits_reconnect)
        output->reconnect = (struct hold){0};

    struct hold hold = output->reconnect;
    for (struct output_reader *each = LIST_FIRST(&output->readers); each;
         each = LIST_NEXT(each, entry))
        hold = join_holds(hold, each->hold);

    bool holds = hold.until > now;
    bool held_back = holds && ring_cost_from(&output->ring, hold.offset) > capacity / 2;
    ring_trim(&output->ring, capacity, holds ? hold.offset : UINT64_MAX);
    for (size_t i = 0; i < ARRAY_SIZE(output->captures); i++)
        capture_allow(&output->captures[i], held_back ? 0 : capacity / 4);

    if (held_back || awaits_reconnect)
        timer_start(&output->hold_timer, hold.until - now);
    else
        timer_stop(&output->hold_timer);

    bool in_use = !is_complete(output) || !LIST_EMPTY(&output->readers) || awaits_reconnect;
    count_in(output, in_use ? &active : &kept);
}

static void fit_active_outputs(void) {
    size_t limit = budget()->active_output;
    size_t smallest = MAX(limit / WIRE_CHANNELS_MAX, CAPACITY_MIN);
    if (active.cost < limit / 4 * 3)
        capacity = MIN(2 * capacity, CAPACITY_MAX);

    while (active.cost > limit && capacity > smallest) {
        capacity = MAX(capacity / 2, smallest);
        for (struct output *each = TAILQ_FIRST(&active.outputs), *next; each; each = next) {
            next = TAILQ_NEXT(each, entry);
            apply_hold(each);
        }
    }
}

static void fit_kept_outputs(void) {
    for (struct output *oldest;
         kept.cost > budget()->kept_output && (oldest = TAILQ_FIRST(&kept.outputs));) {
        ring_drop_all(&oldest->ring);
        count_in(oldest, NULL);
    }
}

static void renew_hold(struct output_reader *reader) {
    reader->hold.until = running_time() + READER_PATIENCE;
}

static void compose_output(struct channel *channel) {
    static struct wire_chunk chunks[WIRE_OUTPUT_CHUNKS_MAX];
    struct output_reader *reader = channel->attachment;
    const struct output *output = reader->output;

    struct message reply = {.type = MESSAGE_OUTPUT};
    if (ring_read(&output->ring, reader->hold.offset, chunks, &reply.output) && is_complete(output))
        reply.output.status = output->status;
    if (reader->gap != GAP_NONE)
        reply.output.gap = reader->gap;

    renew_hold(reader);
    channel_reply(channel, &reply);
}

/* Called after every change to an output or its readers. */
static void update(void *owner) {
    struct output *output = owner;
    for (struct output_reader *each = LIST_FIRST(&output->readers); each;
         each = LIST_NEXT(each, entry)) {
        bool has_news =
            each->gap != GAP_NONE || each->hold.offset < output->ring.end || is_complete(output);

        /* However long it has waited for a quiet command, it is not the reader that is slow. */
        if (has_news && channel_is_waiting(each->channel, MESSAGE_READ)) {
            renew_hold(each);
            channel_queue_reply(each->channel, compose_output);
        }
    }

    apply_hold(output);
    fit_active_outputs();
    fit_kept_outputs();
}

static void on_reader_detached(void *attachment, enum detach_reason reason) {
    AUTO_FREE struct output_reader *reader = attachment;
    struct output *output = reader->output;
    LIST_REMOVE(reader, entry);

    if (reason == DETACH_LINK_RESET) {
        struct hold hold = {reader->hold.offset, running_time() + RECONNECT_PATIENCE};
        output->reconnect = join_holds(output->reconnect, hold);
    }
    update(output);
}

static struct output_reader *reader_for(struct output *output, struct channel *channel) {
    struct output_reader *reader = channel->attachment;
    if (!reader || channel->on_detach != on_reader_detached || reader->output != output) {
        reader = NEW(struct output_reader);
        *reader = (struct output_reader){.output = output, .channel = channel};
        channel_attach(channel, reader, on_reader_detached);
        LIST_INSERT_HEAD(&output->readers, reader, entry);
    }
    renew_hold(reader);
    return reader;
}

struct output *output_new(int stdout_pipe, int stderr_pipe) {
    struct output *output = NEW(struct output);
    output->hold_timer = (struct timer){.on_due = update, .owner = output};
    capture_init(&output->captures[0], stdout_pipe, STREAM_STDOUT, &output->ring, update, output);
    capture_init(&output->captures[1], stderr_pipe, STREAM_STDERR, &output->ring, update, output);
    update(output);
    return output;
}

void output_finish(struct output *output, const struct wire_status *status) {
    output->status = *status;
    for (size_t i = 0; i < ARRAY_SIZE(output->captures); i++)
        capture_finish(&output->captures[i]);
    update(output);
}

void output_attach(struct output *output, struct channel *channel) {
    reader_for(output, channel);
    update(output);
}

void output_read(struct output *output, struct channel *channel, uint64_t offset) {
    struct output_reader *reader = reader_for(output, channel);
    reader->gap = ring_check_offset(&output->ring, offset);
    reader->hold.offset = reader->gap == GAP_NONE ? offset : output->ring.start;
    update(output);
}

void output_forget_absent_readers(void) {
    for (struct output *each = TAILQ_FIRST(&active.outputs), *next; each; each = next) {
        next = TAILQ_NEXT(each, entry);
        each->reconnect = (struct hold){0};
        apply_hold(each);
    }
    fit_kept_outputs();
}

bool output_is_active(const struct output *output) {
    return output->pool == &active;
}

uint64_t output_end(const struct output *output) {
    return output->ring.end;
}

void output_free(struct output *output) {
    if (!output)
        return;

    for (struct output_reader *reader; (reader = LIST_FIRST(&output->readers));) {
        struct channel *channel = reader->channel;
        if (channel->request == MESSAGE_READ) {
            struct error error;
            error_fill(&error, ERROR_NOT_FOUND, 0, "the process could not be started");
            channel_reply_failure(channel, &error);
        }
        channel_detach(channel);
    }

    for (size_t i = 0; i < ARRAY_SIZE(output->captures); i++)
        capture_clear(&output->captures[i]);
    timer_stop(&output->hold_timer);
    ring_drop_all(&output->ring);
    count_in(output, NULL);
    free(output);
}
