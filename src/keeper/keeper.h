/* berth-keeper: minds one VM.
 *
 * It is the only process that parses what the guest and the VMM send. It runs in a jail with no
 * files and no network, in one thread, and outlives the server. Its one loop serves four things:
 *
 *   clients   connections from the server, each with one request at a time
 *   link      the stream to the agent, on which clients' requests are relayed and replies checked
 *   console   the guest's serial port and the VMM's output, which tell how a VM ended
 *   fence     the host's lease, without which the VM is held still
 *
 * Once the VM has ended, for whatever reason, the keeper does nothing but say why, until the server
 * kills it. wire/message.h describes the conversations. */
#pragma once

#include "vmm/monitor.h"

#define CLIENTS_MAX (WIRE_CHANNELS_MAX + 64)

enum client_state {
    CLIENT_IDLE,     /* its next request, if it has arrived, is still in its input */
    CLIENT_RELAYED,  /* waits for the agent */
    CLIENT_LINKING,  /* waits for the link to come up */
    CLIENT_WATCHING, /* waits for `report_at`, or the VM's end */
};

struct client {
    int socket; /* -1 once it is to be dropped */
    enum client_state state;
    struct buffer input;
    struct buffer output;
    struct io_fds fds;
    uint32_t channel; /* 0 until it has one */
    struct deadline report_at;
    struct response *response; /* NULL until it asks for one to be parsed */
};

enum link_state {
    LINK_DOWN,       /* the VM is not running: nothing is sent or read */
    LINK_CONNECTING, /* there is no stream yet */
    LINK_GREETING,   /* all that comes before the awaited WELCOME is dropped */
    LINK_UP,         /* only replies to outstanding requests may come */
};

struct channel {
    struct client *client; /* NULL if it is free, or its client left before the reply */
    uint16_t outstanding;  /* the request that awaits its reply, or 0 */
};

struct link {
    enum link_state state;
    int socket;
    struct buffer input;
    struct buffer output;
    uint8_t nonce[WIRE_NONCE_SIZE];
    size_t dropped;
    struct deadline retry_at;
    struct channel channels[WIRE_CHANNELS_MAX + 1]; /* by number; 0 is HELLO's */
};

#define CONSOLE_LINE_SIZE 240

struct console {
    struct buffer input;
    char line[CONSOLE_LINE_SIZE];
    size_t line_length;
    char last_lines[2][CONSOLE_LINE_SIZE];
    char agent_complaint[CONSOLE_LINE_SIZE];
};

struct fence {
    int bell; /* readable when the lease is to be looked at */
    bool lapsed;
    bool holding; /* it has stopped the guest, and nothing has resumed it since */

    /* The guest's last THAW, while that is in force, to be sent again with the time. */
    struct buffer thaw;
    bool clock_is_behind;
};

struct keeper {
    const struct monitor_driver *driver;
    struct monitor monitor;
    bool paused;
    struct deadline check_holds_until;

    enum vm_health health;
    struct error verdict; /* once it is not well, what happened */

    struct link link;
    struct console console;
    struct fence fence;
    struct client *clients[CLIENTS_MAX];
    size_t client_count;
};

/* ---- health.c ---- */

/* Records how the VM ended, unless that is known already. */
void keeper_condemn(struct keeper *keeper, enum vm_health health, const char *format, ...)
    PRINTF_LIKE(3);

/* Drives the VMM. If that shows it to be dead or hung, the VM is condemned. */
int keeper_drive(struct keeper *keeper, const struct wire_monitor *request, int fd,
                 int64_t patience, struct error *error);

/* A VMM that has closed a socket is on its way out: this waits for its last words. */
void keeper_await_exit(struct keeper *keeper);

void console_receive(struct keeper *keeper);

/* ---- fence.c ---- */

/* Call before the keeper's own filter is installed. */
int fence_init(struct keeper *keeper, struct error *error);

/* Reads the lease, and holds or releases the VM to match. */
void fence_enforce(struct keeper *keeper, bool rung);

/* keeper_drive() for a client. During a lapse it refuses to let the guest run. */
int fence_drive(struct keeper *keeper, const struct wire_monitor *request, int fd,
                struct error *error);

/* Fails if a request to the agent should not wait for the lapse to end. */
int fence_admit(const struct keeper *keeper, uint16_t type, struct error *error);

/* Call with each request that is sent to the agent for a client. */
void fence_note_request(struct fence *fence, const struct frame *request);

/* ---- link.c ---- */

void link_init(struct keeper *keeper);
void link_start(struct keeper *keeper);

/* Outstanding requests fail with `reason`. */
void link_stop(struct keeper *keeper, const struct error *reason);

/* Sends a client's request to the agent. Returns 0 if it must wait, and 1 if it was sent. */
int link_relay(struct keeper *keeper, struct client *client, const struct frame *request,
               struct error *error);
void link_forget_client(struct keeper *keeper, struct client *client);

/* Sends the agent a request whose reply is dropped. False if that is not possible now. */
bool link_tell(struct link *link, const struct message *request);

struct pollfd link_poll_request(const struct link *link);
void link_serve(struct keeper *keeper, short events);

/* ---- responses.c ---- */

/* Adds the reply to the client's output. */
int response_parse(struct client *client, const struct wire_parse_response *request,
                   struct error *error);
void response_free(struct response *response);

/* ---- clients.c ---- */

void clients_accept(struct keeper *keeper);
void client_receive(struct client *client);

/* Moves every client on as far as it can go, and returns when that is next due by the clock. */
struct deadline clients_advance(struct keeper *keeper);
