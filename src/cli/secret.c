#include <termios.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/names.h"
#include "cli/output.h"
#include "cli/remote_list.h"
#include "cli/verbs.h"
#include "model/credential.h"

#define COLLECTION "/v1/credential-references"
#define VALUE_NOTES                                                                       \
    "The value is read from standard input or --file, and never from the command line,\n" \
    "where other users could see it. A byte order mark and final line breaks are dropped.\n"

static const struct column columns[] = {
    {.heading = "ID", .path = "credential_reference_id"},
    {.heading = "NAME", .path = "name"},
    {.heading = "PROVIDER", .path = "provider"},
    {.heading = "SANDBOXES", .path = "sandbox_count"},
    {.heading = "UPDATED", .path = "updated_at", .format = cell_time},
    {.heading = "ARN", .path = "secret_arn"},
    {.heading = "ERROR", .path = "last_error"},
    {0},
};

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
static int prompt(int fd, const struct termios *usual, struct buffer *input, struct error *error) {
    struct termios quiet = *usual;
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
    quiet.c_cc[VEOL] = usual->c_cc[VINTR];
    if (tcsetattr(fd, TCSAFLUSH, &quiet) < 0)
        return error_system(error, "cannot hide what is typed");

    fputs("Value: ", stderr);
    uint8_t *room = buffer_reserve(input, input->limit);
    ssize_t length = read(fd, room, input->limit);
    tcsetattr(fd, TCSAFLUSH, usual);
    fputc('\n', stderr);
    if (length <= 0 || room[length - 1] != '\n')
        return error_set(error, ERROR_INVALID, "no value was entered");

    /* A terminal drops what does not fit in its line. */
    if ((size_t)length >= 4 * KIB)
        return error_set(error, ERROR_INVALID, "the value is too long to type; use --file");
    buffer_commit(input, (size_t)length);
    return 0;
}

static int read_value(const char *file, struct secret *ret_value, struct error *error) {
    AUTO_CLOSE int opened = file ? TRY(file_open(AT_FDCWD, file, O_RDONLY, error)) : -1;
    int fd = file ? opened : STDIN_FILENO;

    AUTO(buffer_clear) struct buffer input = BUFFER_WITH_LIMIT(2 * CREDENTIAL_VALUE_MAX);
    struct termios terminal;
    TRY(tcgetattr(fd, &terminal) == 0 ? prompt(fd, &terminal, &input, error)
                                      : read_input(fd, &input, error));

    const char *value = buffer_text(&input);
    size_t length = input.length;
    if (text_after(value, "\xff\xfe") || text_after(value, "\xfe\xff"))
        return error_set(error, ERROR_INVALID, "the value is UTF-16; save it as UTF-8");
    if (length < input.limit)
        credential_value_trim(&value, &length);
    TRY(credential_value_check(value, length, error));
    ret_value->text = text_from_bytes(value, length);
    return 0;
}

static int request_create(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    AUTO(secret_clear) struct secret value = {0};
    if (!settings->secret_arn)
        TRY(read_value(settings->file, &value, error));

    /* clang-format off */
    json_auto_t *body = json_pack("{s:s, s:s, s:s*, s:s*, s:s}",
        "provider",   credential_provider_name(value.text ? PROVIDER_LOCAL : PROVIDER_AWS),
        "name",       invocation->operands[0],
        "value",      value.text,
        "secret_arn", settings->secret_arn,
        "request_id", request_id_generate().text);
    /* clang-format on */
    json_auto_t *reply = NULL;
    TRY(remote_send(&invocation->remote, "POST", COLLECTION, body, &reply, error));

    struct credential_id id;
    TRY(credential_id_parse(remote_text(reply, "credential_reference_id"), &id, error));
    puts(id.text);
    return EXIT_SUCCESS;
}

static int find_path(struct remote *remote, const char *text, char **ret_path,
                     struct error *error) {
    struct credential_id id;
    TRY(names_find_credential(remote, text, &id, error));
    *ret_path = text_format(COLLECTION "/%s", id.text);
    return 0;
}

static int request_update(struct invocation *invocation, struct error *error) {
    AUTO_FREE char *path = NULL;
    AUTO(secret_clear) struct secret value = {0};
    TRY(find_path(&invocation->remote, invocation->operands[0], &path, error));
    TRY(read_value(invocation->settings->file, &value, error));

    json_auto_t *body = json_pack("{s:s}", "value", value.text);
    return remote_send(&invocation->remote, "PUT", path, body, NULL, error);
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *credentials = NULL;
    TRY(remote_list(&invocation->remote, COLLECTION, &credentials, error));
    output_list(invocation->settings, columns, credentials);
    return EXIT_SUCCESS;
}

static int request_delete(struct invocation *invocation, struct error *error) {
    int status = EXIT_SUCCESS;
    for (char *const *operand = invocation->operands; *operand; operand++) {
        AUTO_FREE char *path = NULL;
        if (find_path(&invocation->remote, *operand, &path, error) < 0 ||
            remote_send(&invocation->remote, "DELETE", path, NULL, NULL, error) < 0)
            invocation_report_one(invocation, error, &status);
    }
    return status;
}

const struct verb secret_verbs[] = {
    {
        .name = "secret create",
        .operands = "NAME",
        .summary = "Store a credential for network policies to use, and print its id",
        .notes = VALUE_NOTES,
        .example = "berth secret create forge --file token.txt",
        .groups = SETTINGS_SECRET_VALUE | SETTINGS_SECRET_ARN,
        .request = request_create,
    },
    {
        .name = "secret update",
        .operands = "SECRET",
        .summary = "Give a credential a new value, in running sandboxes too",
        .notes = VALUE_NOTES,
        .example = "berth secret update forge --file token.txt",
        .groups = SETTINGS_SECRET_VALUE,
        .request = request_update,
    },
    {
        .name = "secret ls",
        .summary = "List credentials, newest first; values are never shown",
        .example = "berth secret ls",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "secret rm",
        .operands = "SECRET...",
        .summary = "Delete credentials that no sandbox's policy names",
        .example = "berth secret rm forge",
        .request = request_delete,
    },
    {0},
};
