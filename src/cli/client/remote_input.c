#include "cli/client/remote_input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"

/* Within what the server queues, so that it goes on reading our other frames. */
#define UNACCEPTED_MAX (768 * KIB)
#define FRAMES_MAX 512
#define FRAME_DATA_MAX (256 * KIB)

#define ESCAPE_KEY 0x1d
#define ESCAPES_TO_LEAVE 3

enum input_kind remote_input_kind(enum input_kind terminal) {
    struct stat own;
    struct stat null;
    if (isatty(STDIN_FILENO))
        return terminal;
    if (fstat(STDIN_FILENO, &own) < 0 || S_ISDIR(own.st_mode) ||
        (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return INPUT_UNUSED;
    if (S_ISCHR(own.st_mode) && stat("/dev/null", &null) == 0 && own.st_rdev == null.st_rdev)
        return INPUT_UNUSED;
    return INPUT_STREAM;
}

void remote_input_rewind(struct remote_input *input) {
    input->sent = 0;
    input->frames = 0;
    input->end_sent = false;
}

bool remote_input_has_room(const struct remote_input *input) {
    return !input->ended && !input->refused && input->unaccepted.length < UNACCEPTED_MAX;
}

static int watch_keys(struct remote_input *input, const uint8_t *keys, ssize_t count,
                      struct error *error) {
    if (count <= 0)
        return error_set(error, ERROR_CONFLICT, "the terminal has gone");

    for (ssize_t i = 0; i < count; i++) {
        input->escapes = keys[i] == ESCAPE_KEY ? input->escapes + 1 : 0;
        if (input->escapes == ESCAPES_TO_LEAVE)
            return error_set(error, ERROR_CONFLICT, "hung up, at three times Ctrl-]");
    }
    return 0;
}

int remote_input_read(struct remote_input *input, int fd, struct error *error) {
    input->unaccepted.limit = UNACCEPTED_MAX;
    size_t room = MIN(UNACCEPTED_MAX - input->unaccepted.length, FRAME_DATA_MAX);
    uint8_t *bytes = buffer_reserve(&input->unaccepted, room);
    ssize_t count = read(fd, bytes, room);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;

    if (input->kind == INPUT_KEYBOARD)
        TRY(watch_keys(input, bytes, count, error));
    if (count < 0)
        return error_system(error, "cannot read the standard input");
    buffer_commit(&input->unaccepted, (size_t)count);
    input->ended = count == 0;
    return 0;
}

json_t *remote_input_next_frame(struct remote_input *input) {
    size_t length = MIN(input->unaccepted.length - input->sent, FRAME_DATA_MAX);
    json_int_t offset = (json_int_t)input->accepted + (json_int_t)input->sent;
    if (input->refused || input->frames >= FRAMES_MAX)
        return NULL;

    if (length == 0 && input->ended && !TAKE(input->end_sent, true))
        return json_pack("{s:s, s:I, s:I}", "type", "close_stdin", "seq", offset + 1, "offset",
                         offset);
    if (length == 0)
        return NULL;

    AUTO(buffer_clear) struct buffer encoded = BUFFER_WITH_LIMIT(2 * FRAME_DATA_MAX);
    base64_encode(&encoded, input->unaccepted.data + input->sent, length);
    input->sent += length;
    input->frames++;

    /* clang-format off */
    return json_pack("{s:s, s:I, s:I, s:s}",
        "type",        "input",
        "seq",         offset + (json_int_t)length,
        "offset",      offset,
        "data_base64", buffer_text(&encoded));
    /* clang-format on */
}

int remote_input_accept(struct remote_input *input, const json_t *frame, struct error *error) {
    uint64_t reached = (uint64_t)json_integer_value(json_object_get(frame, "seq"));
    if (reached <= input->accepted || reached - input->accepted > input->sent)
        return error_set(error, ERROR_PROTOCOL, "the server accepted input that was not sent");

    size_t length = reached - TAKE(input->accepted, reached);
    buffer_consume(&input->unaccepted, length);
    input->sent -= length;
    input->frames--;
    return 0;
}

void remote_input_clear(struct remote_input *input) {
    buffer_clear(&input->unaccepted);
}
