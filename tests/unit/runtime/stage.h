/* The real berth-keeper, unjailed, with the test in every other part: server, agent and console.
 * Its VMM is a QEMU that agrees to everything. */
#pragma once

#include "checks.h"
#include "wire/call.h"

/* A scale at which none of the keeper's own deadlines passes during a test. */
#define UNHURRIED 1000

/* Ends the keeper before it, if there is one. */
void keeper_start(unsigned deadline_scale);

/* The same with a lease, and a VMM that answers only so many commands after its greeting. */
void keeper_start_leased(unsigned deadline_scale, const char *lease_path, int answers);

/* A keeper whose link is up. */
void keeper_start_linked(void);

/* For cmocka. Fails the test if the keeper has died or printed anything. */
int keeper_stop(void **state);

/* Connects, and sends a request without waiting for its reply. */
struct call client_sends(struct message request);
int client_asks(struct message request, struct error *error);
bool client_has_reply(const struct call *call);

/* With any health but HEALTH_WELL, waits for it. */
void expect_health(enum vm_health health, const char *detail);

/* The next frame, which must be of this type. It is valid until the next call. */
struct heard {
    uint32_t channel;
    size_t padding; /* the zeros before it */
    struct message message;
};
const struct heard *agent_hears(enum message_type type);
bool agent_has_input(void);

void agent_says(uint32_t channel, struct message message);
void agent_says_bytes(const void *bytes, size_t length);

/* Has a client ask for the link, and the agent answer its HELLO. */
void link_up(void);

/* Waits for a command to the VMM, passing over those before it. */
void vmm_hears(const char *command);
bool vmm_has_heard(const char *command);

/* Whether the keeper lets go of its VMM's lifeline by then. */
bool lifeline_is_cut(struct deadline deadline);

/* How often the keeper has gone to sleep. */
uint64_t keeper_sleeps(void);

void console_prints(const char *text);
void console_closes(void);
