/* Byte streams to a sandbox. Once open, they are used and freed as wire/stream.h says.
 *
 * Opening one counts as access: it wakes the sandbox if its policy allows, and waits until it runs.
 * While one is open the sandbox is not idle. If it is paused or suspended all the same, reads and
 * writes wait for it to run again. They fail with sandbox_not_running() once it has lost its
 * processes, and with ERROR_CONFLICT and the reason "rolled_back" after a rollback. */
#pragma once

#include "control/control.h"
#include "wire/stream.h"

/* `request` opens the stream `stream_id`. ERROR_UNSUPPORTED if the sandbox's agent is too old. */
int control_open_stream(struct control *control, const struct sandbox_id *id,
                        const struct stream_id *stream_id, const struct message *request,
                        int client_socket, struct guest_stream **ret_stream, struct error *error);

/* A TCP connection to a port of the guest, even one that is bound to its loopback. If nothing
 * listens there, ERROR_UNAVAILABLE with the reason "port_closed". */
int control_connect_port(struct control *control, const struct sandbox_id *id, uint16_t port,
                         int client_socket, struct guest_stream **ret_stream, struct error *error);
