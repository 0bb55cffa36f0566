#include "cli/client/remote_file.h"

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/text/activity.h"
#include "cli/verbs/confined_tar.h"

/* Longer than the server's own patience, so that its reason is the one that is told. */
#define SILENCE_MAX (16 * MINUTE)

/* What may follow the end of an archive, which is only padding. */
#define TRAILER_MAX MIB

int remote_file_examine(const struct remote_file *file, struct error *error) {
    AUTO_FREE char *route = text_format("/v1/sandboxes/%s/files:stat", file->sandbox.text);
    json_auto_t *body = json_pack("{s:s, s:s*}", "path", file->path, "user", file->user);
    json_auto_t *reply = NULL;
    int result = remote_send(file->remote, "POST", route, body, &reply, error);
    if (result == -ERROR_NOT_FOUND &&
        text_equal(error_find_detail(error, "resource") ?: "", "path"))
        return FILE_IS_MISSING;
    TRY(result);

    const json_t *entry = json_object_get(reply, "entry");
    return text_equal(remote_text(entry, "file_type"), "directory") ||
                   text_equal(remote_text(entry, "symlink_target_type"), "directory")
               ? FILE_IS_FOLDER
               : FILE_IS_OTHER;
}

/* One request, whose body comes from `fd` or whose reply goes to it. */
struct passage {
    const struct remote_file *file;
    bool as_tar;
    bool sends;
    int fd;
    _Atomic bool source_failed; /* the end of `fd` is then not the end of the body */

    int result;
    struct error error;
};

static int await_descriptor(const struct passage *passage, short events, struct error *error) {
    struct pollfd fds[] = {{passage->fd, events, 0}, {passage->file->remote->cancel_fd, POLLIN, 0}};
    TRY(io_poll(fds, ARRAY_SIZE(fds), DEADLINE_NEVER, error));
    return fds[1].revents ? error_set(error, ERROR_INTERRUPTED, "a signal arrived") : 0;
}

static int produce(void *context, void *ret_bytes, size_t size, struct error *error) {
    const struct passage *passage = context;
    TRY(await_descriptor(passage, POLLIN, error));
    ssize_t length = TEMP_FAILURE_RETRY(read(passage->fd, ret_bytes, size));
    if (length < 0)
        return error_system(error, "cannot read what is to be sent");
    if (length == 0 && passage->source_failed)
        return error_set(error, ERROR_INTERRUPTED, "the archive is not whole");
    activity_count((uint64_t)length);
    return (int)length;
}

static int consume(void *context, const void *bytes, size_t length, struct error *error) {
    const struct passage *passage = context;
    TRY(await_descriptor(passage, POLLOUT, error));
    activity_count(length);
    return file_write_all(passage->fd, bytes, length, error);
}

static int perform(struct passage *passage, struct error *error) {
    const struct remote_file *file = passage->file;
    AUTO_FREE char *path = remote_escape(file->path);
    AUTO_FREE char *user = remote_escape(file->user ?: "");
    AUTO_FREE char *url = text_format(
        "%s/v1/sandboxes/%s/files?path=%s%s%s%s", file->remote->endpoints.api, file->sandbox.text,
        path, passage->as_tar ? "&archive=tar" : "", *user ? "&user=" : "", user);
    AUTO(text_list_clear) struct text_list headers = {0};
    TRY(client_add_bearer(&headers, file->remote->token, error));

    const struct client_upload upload = {CLIENT_LENGTH_UNKNOWN, produce, passage};
    const struct client_request request = {
        .method = passage->sends ? "PUT" : "GET",
        .url = url,
        .headers = headers,
        .upload = passage->sends ? &upload : NULL,
        .deadline = DEADLINE_NEVER,
        .silence = SILENCE_MAX,
        .cancel_fd = file->remote->cancel_fd,
        .consume = passage->sends ? NULL : consume,
        .context = passage,
    };
    AUTO(client_reply_clear) struct client_reply reply = {0};
    int result = client_perform(file->remote->client, &request, &reply, error);
    if (result == -ERROR_DISCONNECTED && reply.status == 200)
        return error_set(error, ERROR_INTERNAL,
                         "the copy of %s broke off: a file in it could not be read (try --user "
                         "root), or the sandbox or the server has gone; the server's log may say "
                         "which",
                         file->path);
    TRY(result);
    return reply.status == 200 ? 0 : remote_refusal(&reply, error);
}

int remote_file_send(const struct remote_file *file, bool as_tar, int input, struct error *error) {
    return perform(&(struct passage){file, as_tar, .sends = true, .fd = input}, error);
}

int remote_file_receive(const struct remote_file *file, bool as_tar, int output,
                        struct error *error) {
    return perform(&(struct passage){file, as_tar, .fd = output}, error);
}

/* libarchive and libcurl both want to be in charge, so the request has a thread, with a socket
 * between.
 * Whichever ends first closes its side, which ends the other. */
static void *perform_and_close(void *context) {
    struct passage *passage = context;
    passage->result = perform(passage, &passage->error);
    close_fd(&passage->fd);
    return NULL;
}

/* Returns the archive's side. */
static int start_passage(struct passage *passage, pthread_t *ret_thread, struct error *error) {
    AUTO_CLOSE int ours = -1;
    TRY(io_socket_pair(&ours, &passage->fd, error));
    int result = thread_start(perform_and_close, passage, ret_thread, error);
    if (result < 0)
        close_fd(&passage->fd);
    return result < 0 ? result : TAKE_FD(ours);
}

int remote_file_send_tree(const struct remote_file *file, const struct tar_packing *packing,
                          struct error *error) {
    struct passage passage = {file, .as_tar = true, .sends = true};
    pthread_t thread;
    int archive = TRY(start_passage(&passage, &thread, error));
    int result = tar_pack(packing, archive, error);
    passage.source_failed = result < 0;
    close(archive);
    pthread_join(thread, NULL);

    bool is_cause = passage.result < 0 && (result >= 0 || result == -ERROR_UNAVAILABLE);
    return is_cause ? error_copy(error, &passage.error) : result;
}

static int skip_trailer(int archive, struct error *error) {
    AUTO_CLOSE int nowhere = TRY(file_open(AT_FDCWD, "/dev/null", O_WRONLY, error));
    return file_pour(archive, nowhere, TRAILER_MAX, error);
}

static int unpack(int archive, const struct tar_unpacking *unpacking, int cancel_fd,
                  struct error *error) {
    AUTO(confined_tar_free) struct confined_tar *tar = NULL;
    TRY(confined_tar_start(archive, cancel_fd, SILENCE_MAX + MINUTE, &tar, error));
    return tar_unpack(unpacking, confined_tar_source(tar), error);
}

int remote_file_receive_tree(const struct remote_file *file, const struct tar_unpacking *unpacking,
                             struct error *error) {
    struct passage passage = {file, .as_tar = true};
    pthread_t thread;
    int archive = TRY(start_passage(&passage, &thread, error));
    int result = unpack(archive, unpacking, file->remote->cancel_fd, error);
    if (result >= 0)
        result = skip_trailer(archive, error);

    /* Hung up, the request has ended by itself; otherwise its failure is only the echo of ours. */
    bool ended_first = io_wait(archive, POLLRDHUP, deadline_in(0), NULL) >= 0;
    close(archive);
    pthread_join(thread, NULL);

    if (result == -ERROR_INTERRUPTED)
        return result;
    if (passage.result < 0 && (ended_first || result >= 0))
        return error_copy(error, &passage.error);

    /* ERROR_INVALID would say that the command was used wrongly. */
    return result < 0
               ? error_set(error, ERROR_INTERNAL, "copying %s: %s", file->path, error->message)
               : 0;
}
