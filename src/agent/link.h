/* Frames to and from the keeper, over the transport.
 *
 * Input is always read, however much output is waiting, so that a HELLO gets through a link that is
 * stuck. Output stays bounded because large messages are only made while link_has_room(). */
#pragma once

#include "wire/message.h"

/* `on_frame` gets each whole frame, which is valid until it returns. Garbage is dropped. */
int link_open(const char *kind, void (*on_frame)(const struct frame *frame), struct error *error);

/* Adds a message to what link_flush() will send. A large one may begin to go out at once. */
void link_send(uint32_t channel, const struct message *message);

bool link_has_room(void);

/* Writes what the transport takes now. True if that was everything. */
bool link_flush(void);

/* Forgets what has not been written, even the rest of a frame. */
void link_drop_unsent(void);
