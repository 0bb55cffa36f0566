/* One command, from its fork to the end of its record.
 *
 *     STARTING   forked but not yet executed; if that fails, the process is forgotten
 *     RUNNING
 *     DYING      we killed it and its main process is gone; the rest gets a moment to follow, so
 *                that ports and locks are free by the time the end is reported
 *     ENDED      its status is final. Children that it left run on, until a KILL
 *
 * The end of a command is the exit of its main process, whoever still holds its pipes. */
#pragma once

#include <sys/types.h>

#include "agent/intake.h"
#include "agent/loop.h"
#include "agent/output.h"
#include "base/text_list.h"

enum process_phase {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_DYING,
    PHASE_ENDED
};

enum process_input {
    INPUT_NONE,
    INPUT_PIPE,
    INPUT_TERMINAL
};

struct process;

struct process_callbacks {
    /* It has been executed; or `failure` says why not, and the callee must free the process. */
    void (*on_started)(struct process *process, const struct error *failure);
    void (*on_ended)(struct process *process);

    /* All that process_kill() aimed at is gone, or has had its time. */
    void (*on_killed)(struct process *process);
};

struct process {
    char *id;
    pid_t pid;
    struct text_list arguments;
    char *directory;
    char *user;
    char *tag;
    struct text_list variables; /* of its label */
    struct wire_status status;  /* PROCESS_RUNNING until ENDED */
    struct output *output;

    enum process_input input_kind;
    struct intake input; /* closed once it has ENDED */
    int terminal;        /* likewise; the slave, if it has one */

    enum process_phase phase;
    const struct process_callbacks *callbacks;
    struct cgroup *cgroup; /* NULL once it is gone */
    struct watch report;
    struct wire_status fate; /* what `status` will be */
    bool timed_out;
    bool sent_sigkill;
    bool killing;
    struct timer timeout;
    struct timer kill_timer;
    struct timer tidy_timer;
    LIST_ENTRY(process) unreaped_entry;

    size_t cost;                      /* for records.c */
    TAILQ_ENTRY(process) ended_entry; /* for records.c */
};

/* No callback comes before this returns. */
int process_start(const struct wire_spawn *spawn, bool takes_input,
                  const struct process_callbacks *callbacks, struct process **ret_process,
                  struct error *error);

/* For a process that has ENDED or failed to start. */
void process_free(struct process *process);

/* Both point into the process. */
struct wire_process process_describe(const struct process *process);
struct wire_details process_detail(const struct process *process);

/* Serves an INPUT, whose reply may wait. */
int process_feed(struct process *process, struct channel *channel, const struct wire_write *write,
                 struct error *error);

int process_resize(struct process *process, struct wire_terminal_size size, struct error *error);

/* Signals its process group; does nothing once the main process is gone. */
int process_signal(struct process *process, int signal, struct error *error);

/* Kills it and all its descendants. `on_killed` follows, perhaps before this returns. */
int process_kill(struct process *process, struct error *error);

/* Says that all processes are being sent SIGKILL, so that none is taken for an OOM kill. */
void process_note_kill_of_all(void);

/* Takes the waitpid() status of any child, and ignores those that are not commands. */
void process_note_exit(pid_t pid, int wait_status);
