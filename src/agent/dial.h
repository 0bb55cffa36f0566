/* CONNECT: a stream to one of the guest's own TCP ports. */
#pragma once

#include "agent/channel.h"

/* While a listener's queue is full the reply waits, and the attempt lasts as long as the channel.
 */
int dial_port(struct channel *channel, const struct message *request, struct error *error);
