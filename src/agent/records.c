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

static bool matches(const struct process *process, const struct wire_find_process *wanted) {
    if (wanted->pid > 0)
        return (uint64_t)process->pid == wanted->pid;
    return *wanted->tag && text_equal(process->tag, wanted->tag);
}

struct process *records_match(const struct wire_find_process *wanted) {
    for (size_t i = count; i-- > 0;)
        if (sorted[i]->phase != PHASE_ENDED && matches(sorted[i], wanted))
            return sorted[i];

    struct process *last = NULL;
    for (struct process *each = TAILQ_FIRST(&ended); each; each = TAILQ_NEXT(each, ended_entry))
        if (matches(each, wanted))
            last = each;
    return last;
}

static size_t cost_of_texts(wire_texts texts) {
    size_t cost = 0;
    for (size_t i = 0; i < texts.count; i++)
        cost += strlen(texts.items[i]) + ARGUMENT_OVERHEAD;
    return cost;
}

static size_t cost_of(wire_texts arguments, const struct wire_label *label) {
    return RECORD_OVERHEAD + cost_of_texts(arguments) + cost_of_texts(label->variables) +
           strlen(label->tag ?: "");
}

static bool has_room(size_t cost) {
    return count < ARRAY_SIZE(sorted) && total_cost + cost <= budget()->records;
}

int records_make_room(wire_texts arguments, const struct wire_label *label, struct error *error) {
    if (live_count == LIVE_MAX)
        return error_set(error, ERROR_BUSY, "the sandbox is running %d commands already; end some",
                         LIVE_MAX);

    size_t cost = cost_of(arguments, label);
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

    struct wire_details details = process_detail(process);
    process->cost = cost_of(details.process.arguments, &details.label) + strlen(process->directory);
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
