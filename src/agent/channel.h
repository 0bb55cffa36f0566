/* Channels: the bookkeeping that gives each request exactly one reply.
 *
 * A channel exists while it has a request outstanding or something attached. Its request is in one
 * of two states:
 *
 *     waiting    for an event, whose code finds the channel again with channel_find_waiting()
 *     queued     for room on the link, when its composer makes the reply
 *
 * CLOSE and HELLO can end a channel at any time, and a reply may free it. So only an attachment,
 * which is told, keeps a pointer to one. */
#pragma once

#include <sys/queue.h>

#include "wire/message.h"

enum detach_reason {
    DETACH_CLOSED,
    DETACH_LINK_RESET, /* the client is probably still there, and will come back */
};

struct channel {
    uint32_t number;
    uint16_t request; /* the type of the one outstanding, or 0 */

    /* What a handler that replies later keeps of its request. */
    char subject[WIRE_PROCESS_ID_MAX + 1];
    uint64_t limit;

    /* What outlasts a request, such as a reader's place in a process's output. */
    void *attachment;
    void (*on_detach)(void *attachment, enum detach_reason reason);

    void (*composer)(struct channel *channel); /* set while queued */
    TAILQ_ENTRY(channel) queue_entry;
    LIST_ENTRY(channel) entry;
};

/* Notes a request. NULL if there are too many channels, and then the request has been answered. */
struct channel *channel_begin_request(uint32_t number, uint16_t type);

/* Each answers the outstanding request, and may free the channel. For small replies, or from a
 * composer. */
void channel_reply(struct channel *channel, const struct message *reply);
void channel_reply_done(struct channel *channel);
void channel_reply_failure(struct channel *channel, const struct error *failure);

/* For a reply that can be large: `composer` is called when the link has room, and must reply. */
void channel_queue_reply(struct channel *channel, void (*composer)(struct channel *channel));

bool channel_is_waiting(const struct channel *channel, enum message_type request);

/* Any channel that waits with this request and subject, or NULL. */
struct channel *channel_find_waiting(enum message_type request, const char *subject);

/* Replaces the channel's attachment, which is told DETACH_CLOSED. */
void channel_attach(struct channel *channel, void *attachment,
                    void (*on_detach)(void *attachment, enum detach_reason reason));

/* Tells the attachment DETACH_CLOSED. May free the channel. */
void channel_detach(struct channel *channel);

/* For CLOSE: an outstanding request fails with ERROR_INTERRUPTED. */
void channel_close(uint32_t number);

/* For HELLO: forgets every channel without a reply. */
void channels_reset(void);

/* Sends replies until none is queued or the link is full. */
void channels_flush(void);
