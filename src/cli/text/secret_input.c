#include "cli/text/secret_input.h"

#include <stdio.h>
#include <termios.h>

#include "base/file.h"
#include "base/text.h"

/* Stops at the buffer's limit, which is past any value's. */
static int read_input(int fd, struct buffer *input, struct error *error) {
    for (size_t room; (room = input->limit - input->length) > 0;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(input, room), room));
        if (length < 0)
            return error_system(error, "cannot read the value");
        if (length == 0)
            break;
        buffer_commit(input, (size_t)length);
    }
    return 0;
}

/* Ctrl-C ends the line and not the program, which would leave the terminal without echo. */
static int prompt(int fd, const char *label, const struct termios *usual, struct buffer *input,
                  struct error *error) {
    struct termios quiet = *usual;
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
    quiet.c_cc[VEOL] = usual->c_cc[VINTR];
    if (tcsetattr(fd, TCSAFLUSH, &quiet) < 0)
        return error_system(error, "cannot hide what is typed");

    fprintf(stderr, "%s: ", label);
    uint8_t *room = buffer_reserve(input, input->limit);
    ssize_t length = read(fd, room, input->limit);
    tcsetattr(fd, TCSAFLUSH, usual);
    fputc('\n', stderr);
    if (length <= 0 || room[length - 1] != '\n')
        return error_set(error, ERROR_INVALID, "no value was entered");

    /* A terminal drops what does not fit in its line. */
    if ((size_t)length >= 4 * KIB)
        return error_set(error, ERROR_INVALID, "the value is too long to type; use a file");
    buffer_commit(input, (size_t)length);
    return 0;
}

int secret_input_read(const char *file, const struct secret_kind *kind, struct secret *ret_value,
                      struct error *error) {
    AUTO_CLOSE int opened = file ? TRY(file_open(AT_FDCWD, file, O_RDONLY, error)) : -1;
    int fd = file ? opened : STDIN_FILENO;

    AUTO(buffer_clear) struct buffer input = BUFFER_WITH_LIMIT(2 * CREDENTIAL_VALUE_MAX);
    struct termios terminal;
    TRY(tcgetattr(fd, &terminal) == 0 ? prompt(fd, kind->label, &terminal, &input, error)
                                      : read_input(fd, &input, error));

    const char *value = buffer_text(&input);
    size_t length = input.length;
    if (text_after(value, "\xff\xfe") || text_after(value, "\xfe\xff"))
        return error_set(error, ERROR_INVALID, "the value is UTF-16; save it as UTF-8");
    if (length < input.limit)
        credential_value_trim(&value, &length);
    TRY(kind->check(value, length, error));
    ret_value->text = text_from_bytes(value, length);
    return 0;
}
