/* GET_STATS and GET_USAGE: what the guest is using. The host asks often, so these read little. */
#pragma once

#include "agent/channel.h"

int stats_get(struct channel *channel, const struct message *request, struct error *error);
int stats_get_usage(struct channel *channel, const struct message *request, struct error *error);
