/* How a PATH that was asked for outlasts a login shell, on which the server and the agent agree.
 *
 * /etc/profile sets PATH afresh. So the server puts a copy in another variable, and the agent adds
 * a script to /etc/profile.d that brings it back. */
#pragma once

#define GUEST_PATH_COPY_VARIABLE "BERTH_PATH"
