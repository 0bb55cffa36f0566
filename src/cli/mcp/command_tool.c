#include <inttypes.h>
#include <signal.h>

#include "base/text.h"
#include "cli/client/remote_command.h"
#include "cli/mcp/excerpt.h"
#include "cli/mcp/tools.h"

#define TIMEOUT_SECONDS_DEFAULT 60
#define TIMEOUT_SECONDS_MAX 3600

struct capture {
    struct excerpt out;
    struct excerpt err;
};

static void capture_clear(struct capture *capture) {
    excerpt_clear(&capture->out);
    excerpt_clear(&capture->err);
}
DEFINE_AUTO_VALUE(struct capture, capture_clear)

static void take_output(void *context, int fd, const struct buffer *output) {
    struct capture *capture = context;
    excerpt_add(fd == STDOUT_FILENO ? &capture->out : &capture->err, output->data, output->length);
}

/* Revoking keeps it from starting after the kill. One try each: its timeout still stands. */
static void abandon(const struct mcp_call *call, const struct remote_command *command) {
    struct remote impatient = call->remote;
    impatient.cancel_fd = -1;
    impatient.given_up = true;

    struct error ignored;
    AUTO_FREE char *session =
        text_format("/v1/sandboxes/%s/sessions/%s", call->sandbox.text, command->process.text);
    remote_send(&impatient, "DELETE", session, NULL, NULL, &ignored);
    remote_command_signal(&impatient, command, SIGKILL, &ignored);
}

static int run_in_shell(struct mcp_call *call, const char *shell, int64_t seconds,
                        struct capture *capture, struct remote_command *ret_command,
                        struct error *error) {
    AUTO_FREE char *timeout = text_format("%" PRId64 "s", seconds);

    /* clang-format off */
    json_auto_t *request = json_pack("{s:[s, s, s], s:s*, s:s}",
        "command", shell, "-c", mcp_text(call, "command", ""),
        "cwd",     mcp_text(call, "cwd", NULL),
        "timeout", timeout);
    /* clang-format on */

    *ret_command = (struct remote_command){.sandbox = call->sandbox,
                                           .request = request,
                                           .take_output = take_output,
                                           .context = capture};
    int result = remote_command_follow(&call->remote, ret_command, error);
    ret_command->request = NULL;
    if (result < 0 && *ret_command->process.text)
        abandon(call, ret_command);
    return result;
}

static void show_stream(struct mcp_call *call, const char *name, const struct excerpt *excerpt) {
    if (excerpt->total == 0)
        return;

    AUTO(buffer_clear) struct buffer text = {0};
    excerpt_render(excerpt, name, &text);
    mcp_show(call, &text);
}

static int run_command(struct mcp_call *call, struct error *error) {
    size_t limit = call->session->settings->max_output;
    int64_t seconds = mcp_integer(call, MCP_TIMEOUT_PARAMETER, TIMEOUT_SECONDS_DEFAULT);
    AUTO(capture_clear) struct capture capture = {excerpt_begin(limit), excerpt_begin(limit)};
    struct remote_command command;
    int result = run_in_shell(call, "bash", seconds, &capture, &command, error);
    if (command.end == COMMAND_NOT_FOUND)
        result = run_in_shell(call, "sh", seconds, &capture, &command, error);

    /* The outcome has the first block to itself, where no output can pass for it. */
    if (command.end == COMMAND_EXITED)
        mcp_say(call, "exit code: %d", command.exit_code);
    show_stream(call, "stdout", &capture.out);
    show_stream(call, "stderr", &capture.err);
    if (command.output_lost)
        mcp_say(call, "Some output was lost while the connection to the sandbox was down.");

    if (command.end == COMMAND_TIMED_OUT)
        return error_set(error, ERROR_TIMED_OUT,
                         "the command was killed after %" PRId64 " s, with all that it started; "
                         "raise " MCP_TIMEOUT_PARAMETER ", or run it in the background",
                         seconds);
    if (command.end == COMMAND_OUT_OF_MEMORY)
        return error_set(error, ERROR_CAPACITY, "the command ran out of memory, and was killed");
    return result;
}

const struct mcp_tool mcp_command_tools[] = {
    {
        .name = "run_command",
        .description =
            "Run a shell command in a sandbox, wait for it, and return its exit code, stdout and "
            "stderr. Each call has a new shell (bash, or else sh) with no input, so cd and export "
            "do not carry over, but files do. Long output is cut in the middle: to see it all, "
            "redirect it to a file and use read_file. Start a server or a long job as "
            "`command >log 2>&1 &`, and it keeps running after the call.",
        .parameters =
            {
                MCP_SANDBOX_PARAMETER,
                {"command", MCP_TEXT, "Shell text, of one line or many.", .required = true},
                {"cwd", MCP_TEXT,
                 "Where it runs, without \"~\". Default: the sandbox's working folder."},
                {MCP_TIMEOUT_PARAMETER, MCP_INTEGER,
                 "After this long it is killed, with all that it started. Default: 60.", .least = 1,
                 .most = TIMEOUT_SECONDS_MAX},
            },
        .effect = MCP_DESTROYS,
        .may_reach_network = true,
        .perform = run_command,
    },
    {0},
};
