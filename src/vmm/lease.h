/* The host's right to run its VMs, for a time.
 *
 * Theory of operation
 *
 * VMs outlive their server, so a worker that is cut off, hung or killed cannot be relied on to stop
 * them before the cluster starts their sandboxes elsewhere. Each keeper therefore holds a read-only
 * descriptor of one small file, in which the server keeps moving a deadline. Once that has passed,
 * a keeper pauses its VM and lets none run. When it is moved again, the keeper resumes a VM that it
 * paused for this alone, and sets the guest's clock.
 *
 * A keeper reads the file at the deadline that it last saw, and at each request. So a deadline that
 * is moved closer is noticed only by then, or within a minute if the lease was endless. After such
 * a change, node_examine() makes the request.
 *
 * Deadlines are milliseconds on CLOCK_BOOTTIME, which nobody can set and which counts a suspension
 * of the host. The file is never replaced, since keepers hold it and not its name. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* In the data directory. host_settings.lease_path names it. */
#define LEASE_FILE "lease"

#define LEASE_ENDLESS INT64_MAX

/* A VMM that has not paused this long after the deadline is ended. Whoever takes its sandbox over
 * must wait longer than that. It is not stretched by deadline_scale(). */
#define LEASE_PAUSE_PATIENCE (2 * SECOND)

struct lease;

int64_t lease_now(void);

/* Keeps the deadline that an earlier server left. If there is none from this boot of the host, no
 * VM depends on one, and the lease is endless until it is first extended or ended. */
int lease_open(const char *data_directory, struct lease **ret_lease, struct error *error);

/* Leaves the deadline as it is. */
void lease_free(struct lease *lease);
DEFINE_AUTO_POINTER(struct lease, lease_free)

/* Sets the deadline. VMs that a lapse had paused run again within 200 ms, so those that are no
 * longer this host's must be ended first. These three are safe from any thread. */
int lease_extend(struct lease *lease, int64_t deadline, struct error *error);
void lease_lapse(struct lease *lease);
bool lease_is_held(struct lease *lease);

/* Makes the file if need be, and the lease endless: for a host that is in no cluster. */
int lease_waive(const char *data_directory, struct error *error);

/* ---- For those who only read it ---- */

/* False, with *ret_deadline untouched, unless the file holds a whole deadline. An empty one holds
 * LEASE_ENDLESS. Safe in a signal handler. */
bool lease_read(int fd, int64_t *ret_deadline);

/* The ERROR_UNAVAILABLE for what may not be done during a lapse. */
int lease_refuse(struct error *error);

/* That error if the lease at `path`, which may be NULL for none, has lapsed. */
int lease_require(const char *path, struct error *error);
