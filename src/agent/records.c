#include "agent/records.h"

#include "agent/budget.h"
#include "base/text.h"

#define LIVE_MAX 1024
#define ENDED_MAX 4096

#define RECORD_OVERHEAD KIB  /* the process and its output, without their text */
#define ARGUMENT_OVERHEAD 40 /* a pointer and the allocator's share */

static struct process *sorted[LIVE_MAX + ENDED_MAX];
static size_t count;
static size_t live_count;
static size_t total_cost;
static TAILQ_HEAD(, process) ended = TAILQ_HEAD_INITIALIZER(ended); /* oldest first */

/* The index of the first process whose id is not before `id`. */
static size_t position_of(const char *id) {
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(sorted[middle]->id, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct process *records_find(const char *id) {
    size_t index = position_of(id);
    return index < count && text_equal(sorted[index]->id, id) ? sorted[index] : NULL;
}

struct process *records_after(const char *id) {
    size_t index = position_of(id);
    if (index < count && text_equal(sorted[index]->id, id))
        index++;
    return index < count ? sorted[index] : NULL;
}

static size_t cost_of(wire_texts arguments) {
    size_t cost = RECORD_OVERHEAD;
    for (size_t i = 0; i < arguments.count; i++)
        cost += strlen(arguments.items[i]) + ARGUMENT_OVERHEAD;
    return cost;
}

static bool has_room(size_t cost) {
    return count < ARRAY_SIZE(sorted) && total_cost + cost <= budget()->records;
}

int records_make_room(wire_texts arguments, struct error *error) {
    if (live_count == LIVE_MAX)
        return error_set(error, ERROR_BUSY, "the sandbox is running %d commands already; end some",
                         LIVE_MAX);

    size_t cost = cost_of(arguments);
    for (struct process *oldest = TAILQ_FIRST(&ended), *next;
         oldest && (count - live_count >= ENDED_MAX || !has_room(cost)); oldest = next) {
        next = TAILQ_NEXT(oldest, ended_entry);
        if (!output_is_active(oldest->output) && !oldest->killing)
            records_remove(oldest);
    }

    if (!has_room(cost))
        return error_set(error, ERROR_BUSY,
                         "the sandbox's commands have too many bytes of arguments; end some");
    return 0;
}

void records_add(struct process *process) {
    size_t index = position_of(process->id);
    memmove(&sorted[index + 1], &sorted[index], (count - index) * sizeof *sorted);
    sorted[index] = process;
    count++;
    live_count++;

    process->cost = cost_of(process_describe(process).arguments) + strlen(process->directory);
    total_cost += process->cost;
}

void records_note_end(struct process *process) {
    live_count--;
    TAILQ_INSERT_TAIL(&ended, process, ended_entry);
}

void records_remove(struct process *process) {
    size_t index = position_of(process->id);
    count--;
    memmove(&sorted[index], &sorted[index + 1], (count - index) * sizeof *sorted);

    if (process->phase == PHASE_ENDED)
        TAILQ_REMOVE(&ended, process, ended_entry);
    else
        live_count--;
    total_cost -= process->cost;
    process_free(process);
}
