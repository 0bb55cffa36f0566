#include "agent/commands.h"

#include <limits.h>

#include "agent/records.h"
#include "base/memory.h"
#include "base/text.h"

/* Upper bounds on the encoding, which keep every description and every page within a frame. */
#define TEXT_OVERHEAD 5
#define DESCRIPTION_OVERHEAD (512 + WIRE_TAG_MAX) /* all but the lists and the folder */
#define DESCRIPTIONS_SIZE_MAX (FRAME_PAYLOAD_MAX - 64)

static size_t texts_size(wire_texts texts) {
    size_t size = 0;
    for (size_t i = 0; i < texts.count; i++)
        size += strlen(texts.items[i]) + TEXT_OVERHEAD;
    return size;
}

static size_t description_size(wire_texts arguments, wire_texts variables,
                               size_t directory_length) {
    return DESCRIPTION_OVERHEAD + texts_size(arguments) + texts_size(variables) + directory_length;
}

static int find(const char *id, struct process **ret_process, struct error *error) {
    *ret_process = records_find(id);
    if (!*ret_process)
        return error_set(error, ERROR_NOT_FOUND, "there is no process \"%s\"", id);
    return 0;
}

static void set_subject(struct channel *channel, const char *id) {
    text_copy(channel->subject, sizeof channel->subject, id);
}

static void compose_process(struct channel *channel) {
    struct error error;
    struct process *process = NULL;
    if (find(channel->subject, &process, &error) < 0) {
        channel_reply_failure(channel, &error);
        return;
    }

    struct message reply = {MESSAGE_PROCESS, .process = process_describe(process)};
    if (channel->request == MESSAGE_FIND_PROCESS)
        reply = (struct message){MESSAGE_DETAILS, .details = process_detail(process)};
    channel_reply(channel, &reply);
}

static void on_killed(struct process *process) {
    for (struct channel *channel; (channel = channel_find_waiting(MESSAGE_KILL, process->id));)
        channel_reply_done(channel);
}

static struct channel *find_spawner(const struct process *process) {
    return channel_find_waiting(MESSAGE_SPAWN, process->id)
               ?: channel_find_waiting(MESSAGE_SPAWN_WITH_INPUT, process->id)
               ?: channel_find_waiting(MESSAGE_SPAWN_LABELED, process->id);
}

static void on_started(struct process *process, const struct error *failure) {
    for (struct channel *channel; (channel = find_spawner(process));) {
        if (failure)
            channel_reply_failure(channel, failure);
        else
            channel_queue_reply(channel, compose_process);
    }

    if (failure) {
        on_killed(process);
        records_remove(process);
    }
}

static int start(const struct wire_spawn *spawn, bool takes_input, struct process **ret_process,
                 struct error *error) {
    static const struct process_callbacks callbacks = {
        .on_started = on_started, .on_ended = records_note_end, .on_killed = on_killed};

    if (description_size(spawn->arguments, spawn->label.variables, PATH_MAX) >
        DESCRIPTIONS_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "the command's arguments are too long");
    TRY(records_make_room(spawn->arguments, &spawn->label, error));
    TRY(process_start(spawn, takes_input, &callbacks, ret_process, error));
    records_add(*ret_process);
    return 0;
}

int commands_spawn(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = records_find(request->spawn.process_id);
    bool takes_input = request->type == MESSAGE_SPAWN_WITH_INPUT || request->spawn.takes_input;
    if (!process)
        TRY(start(&request->spawn, takes_input, &process, error));

    output_attach(process->output, channel);
    set_subject(channel, process->id);
    if (process->phase != PHASE_STARTING)
        channel_queue_reply(channel, compose_process);
    return 0;
}

int commands_read(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = NULL;
    TRY(find(request->read.process_id, &process, error));
    output_read(process->output, channel, request->read.offset);
    return 0;
}

int commands_input(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = NULL;
    TRY(find(request->write.id, &process, error));
    return process_feed(process, channel, &request->write, error);
}

int commands_resize(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = NULL;
    TRY(find(request->resize.process_id, &process, error));
    TRY(process_resize(process, request->resize.size, error));
    channel_reply_done(channel);
    return 0;
}

int commands_get(struct channel *channel, const struct message *request,
                 struct error *error __attribute__((unused))) {
    set_subject(channel, request->process_name.process_id);
    channel_queue_reply(channel, compose_process);
    return 0;
}

int commands_find(struct channel *channel, const struct message *request, struct error *error) {
    const struct wire_find_process *wanted = &request->find_process;
    const struct process *process = records_match(wanted);
    if (!process && wanted->pid > 0)
        return error_set(error, ERROR_NOT_FOUND, "no command has the pid %u",
                         (unsigned)wanted->pid);
    if (!process)
        return error_set(error, ERROR_NOT_FOUND, "no command has the tag \"%s\"", wanted->tag);

    set_subject(channel, process->id);
    channel_queue_reply(channel, compose_process);
    return 0;
}

static void reply_without_details(struct channel *channel, const struct wire_details_page *page) {
    size_t count = page->processes.count;
    AUTO_FREE struct wire_process *processes = NEW_ARRAY(struct wire_process, channel->limit);
    for (size_t i = 0; i < count; i++)
        processes[i] = page->processes.items[i].process;
    channel_reply(channel, &(struct message){MESSAGE_PROCESSES,
                                             .processes = {{processes, count}, page->more}});
}

static void compose_processes(struct channel *channel) {
    AUTO_FREE struct wire_details *page = NEW_ARRAY(struct wire_details, channel->limit);
    size_t count = 0;
    size_t size = 0;

    const struct process *next = records_after(channel->subject);
    for (; next; next = records_after(next->id)) {
        if (next->phase == PHASE_ENDED)
            continue;

        struct wire_details details = process_detail(next);
        size += description_size(details.process.arguments, details.label.variables,
                                 strlen(details.process.directory));
        if (count == channel->limit || size > DESCRIPTIONS_SIZE_MAX)
            break;
        page[count++] = details;
    }

    struct message reply = {MESSAGE_DETAILS_PAGE, .details_page = {{page, count}, next != NULL}};
    if (channel->request == MESSAGE_LIST_DETAILS)
        channel_reply(channel, &reply);
    else
        reply_without_details(channel, &reply.details_page);
}

int commands_list(struct channel *channel, const struct message *request,
                  struct error *error __attribute__((unused))) {
    set_subject(channel, request->list_processes.after);
    channel->limit = request->list_processes.limit;
    channel_queue_reply(channel, compose_processes);
    return 0;
}

int commands_signal(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = NULL;
    TRY(find(request->signal.process_id, &process, error));
    TRY(process_signal(process, (int)request->signal.signal, error));
    channel_reply_done(channel);
    return 0;
}

int commands_kill(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = NULL;
    TRY(find(request->process_name.process_id, &process, error));
    set_subject(channel, process->id);
    return process_kill(process, error);
}
