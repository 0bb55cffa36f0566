/* Runs of berth-guest-tool, each of them a stream. They are not among the sandbox's processes. */
#pragma once

#include "agent/channel.h"

int tools_run(struct channel *channel, const struct message *request, struct error *error);
