/* GET_STATS: what the guest is using. The host asks often, so this reads a few counters only. */
#pragma once

#include "agent/channel.h"

int stats_get(struct channel *channel, const struct message *request, struct error *error);
