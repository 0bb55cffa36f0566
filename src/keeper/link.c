/* The stream to the agent. Every byte that is read here is the guest's. */
#include <string.h>

#include "base/random.h"
#include "keeper/keeper.h"

/* New requests wait while this much is unsent; the rest of the buffer is for CLOSE and HELLO. */
#define BACKLOG_MAX MIB
#define OUTPUT_MAX (BACKLOG_MAX + 4 * FRAME_SIZE_MAX)

#define DROPPED_MAX (32 * MIB)
#define RECONNECT_INTERVAL 10
#define GREETING_PATIENCE (2 * SECOND)

void link_init(struct keeper *keeper) {
    struct link *link = &keeper->link;
    link->socket = keeper->driver->connect_agent ? -1 : KEEPER_FD_AGENT;
    link->input = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    link->output = BUFFER_WITH_LIMIT(OUTPUT_MAX);
    link->retry_at = DEADLINE_NEVER;
}

static void append_greeting(const struct link *link, enum message_type type,
                            struct buffer *buffer) {
    struct message message = {type, .hello = {{link->nonce, sizeof link->nonce}, WIRE_VERSION}};
    message_append(buffer, 0, &message);
}

static void greet(struct link *link) {
    random_fill(link->nonce, sizeof link->nonce);
    append_greeting(link, MESSAGE_HELLO, &link->output);
    link->state = LINK_GREETING;
    link->dropped = 0;
    link->retry_at = DEADLINE_NEVER;
}

/* The agent may be waiting for the rest of a frame that a snapshot cut. */
static void pad_and_greet(struct link *link) {
    uint8_t *padding = buffer_reserve(&link->output, FRAME_SIZE_MAX);
    if (padding) {
        memset(padding, 0, FRAME_SIZE_MAX);
        buffer_commit(&link->output, FRAME_SIZE_MAX);
    }
    greet(link);
}

void link_stop(struct keeper *keeper, const struct error *reason) {
    struct link *link = &keeper->link;
    for (size_t i = 0; i < ARRAY_SIZE(link->channels); i++) {
        struct channel channel = TAKE_STRUCT(link->channels[i]);
        if (!channel.client)
            continue;
        if (channel.outstanding) {
            message_append_failure(&channel.client->output, 0, reason);
            channel.client->state = CLIENT_IDLE;
        }
        channel.client->channel = 0;
    }

    /* On a lasting stream, what is unsent stays queued: it may be the second half of a frame. */
    if (keeper->driver->connect_agent) {
        close_fd(&link->socket);
        buffer_reset(&link->output);
    }
    buffer_reset(&link->input);
    link->state = LINK_DOWN;
    link->retry_at = DEADLINE_NEVER;
}

static void restart(struct keeper *keeper, int64_t delay) {
    struct link *link = &keeper->link;
    link_stop(keeper, &(struct error){ERROR_INTERRUPTED, .message = "the link was reset"});
    if (keeper->driver->connect_agent) {
        link->state = LINK_CONNECTING;
        link->retry_at = deadline_in_scaled(delay);
    } else {
        greet(link);
        link->retry_at = deadline_in_scaled(GREETING_PATIENCE);
    }
}

void link_start(struct keeper *keeper) {
    restart(keeper, 0);
}

static void try_connecting(struct keeper *keeper) {
    struct link *link = &keeper->link;
    link->socket = keeper->driver->connect_agent(NULL);
    if (link->socket >= 0)
        greet(link);
    else
        link->retry_at = deadline_in_scaled(RECONNECT_INTERVAL);
}

/* 0 if there is none. */
static uint32_t find_free_channel(const struct link *link) {
    for (uint32_t i = 1; i <= WIRE_CHANNELS_MAX; i++)
        if (!link->channels[i].client && !link->channels[i].outstanding)
            return i;
    return 0;
}

int link_relay(struct keeper *keeper, struct client *client, const struct frame *request,
               struct error *error) {
    struct link *link = &keeper->link;
    if (link->state == LINK_DOWN && !message_outlasts_pause(request->type))
        return error_set(error, ERROR_INTERRUPTED, "the VM is paused");
    TRY(fence_admit(keeper, request->type, error));
    if (link->state != LINK_UP || link->output.length > BACKLOG_MAX || keeper->fence.holding)
        return 0;

    client->channel = client->channel ?: find_free_channel(link);
    if (client->channel == 0)
        return error_set(error, ERROR_BUSY, "the sandbox has %d calls open", WIRE_CHANNELS_MAX);

    link->channels[client->channel] = (struct channel){client, request->type};
    struct frame frame = *request;
    frame.channel = client->channel;
    frame_append(&link->output, &frame);
    fence_note_request(&keeper->fence, request);
    client->state = CLIENT_RELAYED;
    return 1;
}

bool link_tell(struct link *link, const struct message *request) {
    uint32_t channel = find_free_channel(link);
    if (link->state != LINK_UP || link->output.length > BACKLOG_MAX || channel == 0)
        return false;
    link->channels[channel].outstanding = request->type;
    message_append(&link->output, channel, request);
    message_append(&link->output, channel, &(struct message){.type = MESSAGE_CLOSE});
    return true;
}

void link_forget_client(struct keeper *keeper, struct client *client) {
    struct link *link = &keeper->link;
    if (client->channel == 0)
        return;
    link->channels[client->channel].client = NULL;
    message_append(&link->output, TAKE(client->channel, 0),
                   &(struct message){.type = MESSAGE_CLOSE});
}

static int accept_reply(struct link *link, const struct frame *frame, struct error *error) {
    struct channel *channel =
        frame->channel <= WIRE_CHANNELS_MAX ? &link->channels[frame->channel] : NULL;
    if (!channel || !message_answers(frame->type, channel->outstanding))
        return error_set(error, ERROR_PROTOCOL, "a message of type %u that nobody asked for",
                         frame->type);

    AUTO(message_clear) struct message reply = {0};
    TRY(message_decode(frame, &reply, error));

    if (channel->client && reply.type == MESSAGE_FAILURE &&
        !message_agent_may_report(reply.failure.code))
        return error_set(error, ERROR_PROTOCOL, "a failure that is not its to report");

    channel->outstanding = 0;
    if (channel->client) {
        frame_append(&channel->client->output, frame);
        channel->client->state = CLIENT_IDLE;
    }
    return 0;
}

static int accept_replies(struct link *link, struct error *error) {
    for (;;) {
        struct frame frame;
        size_t used = 0;
        int found = TRY(frame_parse(link->input.data, link->input.length, &frame, &used, error));

        /* Only we send padding. From the agent it would be a flood that never makes a frame. */
        if (link->input.length > 0 && link->input.data[0] == 0)
            return error_set(error, ERROR_PROTOCOL, "bytes that are not a frame");
        if (!found)
            return 0;

        TRY(accept_reply(link, &frame, error));
        buffer_consume(&link->input, used);
    }
}

/* The stream may start anywhere, even in mid-frame, so the WELCOME is found by its bytes. Its last
 * field is the agent's version, which may be another than ours. */
static int seek_welcome(struct link *link, struct error *error) {
    AUTO(buffer_clear) struct buffer welcome = BUFFER_WITH_LIMIT(KIB);
    append_greeting(link, MESSAGE_WELCOME, &welcome);
    size_t known = welcome.length - sizeof(uint64_t) - 1;

    const uint8_t *start =
        memmem(buffer_text(&link->input), link->input.length, welcome.data, known);
    size_t stale = start ? (size_t)(start - link->input.data)
                         : link->input.length - MIN(link->input.length, known);
    buffer_consume(&link->input, stale);
    link->dropped += stale;
    if (link->dropped > DROPPED_MAX)
        return error_set(error, ERROR_PROTOCOL, "a flood in place of its greeting");

    if (start && link->input.length >= welcome.length) {
        buffer_consume(&link->input, welcome.length);
        link->state = LINK_UP;
        link->retry_at = DEADLINE_NEVER;
    }
    return 0;
}

static int exchange(struct link *link, short events, struct error *error) {
    TRY(io_send_available(link->socket, &link->output, error));
    if (events & ~POLLOUT) {
        size_t most = MAX(link->input.capacity, 16 * KIB);
        TRY(io_receive_available(link->socket, &link->input, most, NULL, error));
    }

    if (link->state == LINK_GREETING)
        TRY(seek_welcome(link, error));
    return link->state == LINK_UP ? accept_replies(link, error) : 0;
}

struct pollfd link_poll_request(const struct link *link) {
    bool open = link->state == LINK_GREETING || link->state == LINK_UP;
    short events = link->output.length > 0 ? POLLIN | POLLOUT : POLLIN;
    return (struct pollfd){open ? link->socket : -1, events, 0};
}

void link_serve(struct keeper *keeper, short events) {
    struct link *link = &keeper->link;
    if (link->state == LINK_CONNECTING && deadline_passed(link->retry_at))
        try_connecting(keeper);
    else if (link->state == LINK_GREETING && deadline_passed(link->retry_at))
        pad_and_greet(link);
    if (link->state != LINK_GREETING && link->state != LINK_UP)
        return;

    struct error error;
    int result = exchange(link, events, &error);
    if (link->output.failed)
        keeper_condemn(keeper, HEALTH_AGENT_VIOLATION, "the guest's agent has stopped reading");
    else if (result == -ERROR_PROTOCOL || result == -ERROR_TOO_LARGE)
        keeper_condemn(keeper, HEALTH_AGENT_VIOLATION, "the guest's agent sent %s", error.message);
    else if (result < 0 && keeper->driver->connect_agent)
        restart(keeper, RECONNECT_INTERVAL);
    else if (result < 0)
        keeper_await_exit(keeper);
}
