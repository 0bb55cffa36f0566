#include "agent/commands.h"

#include <limits.h>

#include "agent/records.h"
#include "base/memory.h"
#include "base/text.h"

/* Upper bounds on the encoding, which keep every description and every page within a frame. */
#define TEXT_OVERHEAD 5
#define DESCRIPTION_OVERHEAD 512 /* all but the arguments and the folder */
#define DESCRIPTIONS_SIZE_MAX (FRAME_PAYLOAD_MAX - 64)

static size_t description_size(wire_texts arguments, size_t directory_length) {
    size_t size = DESCRIPTION_OVERHEAD + directory_length;
    for (size_t i = 0; i < arguments.count; i++)
        size += strlen(arguments.items[i]) + TEXT_OVERHEAD;
    return size;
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
    channel_reply(channel, &reply);
}

static void on_killed(struct process *process) {
    for (struct channel *channel; (channel = channel_find_waiting(MESSAGE_KILL, process->id));)
        channel_reply_done(channel);
}

static struct channel *find_spawner(const struct process *process) {
    return channel_find_waiting(MESSAGE_SPAWN, process->id)
               ?: channel_find_waiting(MESSAGE_SPAWN_WITH_INPUT, process->id);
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

    if (description_size(spawn->arguments, PATH_MAX) > DESCRIPTIONS_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "the command's arguments are too long");
    TRY(records_make_room(spawn->arguments, error));
    TRY(process_start(spawn, takes_input, &callbacks, ret_process, error));
    records_add(*ret_process);
    return 0;
}

int commands_spawn(struct channel *channel, const struct message *request, struct error *error) {
    struct process *process = records_find(request->spawn.process_id);
    if (!process)
        TRY(start(&request->spawn, request->type == MESSAGE_SPAWN_WITH_INPUT, &process, error));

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

static void compose_processes(struct channel *channel) {
    AUTO_FREE struct wire_process *page = NEW_ARRAY(struct wire_process, channel->limit);
    size_t count = 0;
    size_t size = 0;

    const struct process *next = records_after(channel->subject);
    for (; next; next = records_after(next->id)) {
        if (next->phase == PHASE_ENDED)
            continue;

        struct wire_process description = process_describe(next);
        size += description_size(description.arguments, strlen(description.directory));
        if (count == channel->limit || size > DESCRIPTIONS_SIZE_MAX)
            break;
        page[count++] = description;
    }

    struct message reply = {MESSAGE_PROCESSES, .processes = {{page, count}, .more = next != NULL}};
    channel_reply(channel, &reply);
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
