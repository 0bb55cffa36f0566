#include <inttypes.h>

#include "base/crypto.h"
#include "base/text.h"
#include "cli/mcp/excerpt.h"
#include "cli/mcp/tools.h"

#define IMAGE_SIZE_MAX MIB
#define DEPTH_MAX 32

/* The largest integer that every client's JSON holds exactly. */
#define OFFSET_MAX (((int64_t)1 << 53) - 1)

static bool is_base64(const struct mcp_call *call) {
    return text_equal(mcp_text(call, "encoding", ""), "base64");
}

static struct buffer to_base64(const void *bytes, size_t length) {
    struct buffer text = BUFFER_WITH_LIMIT(2 * length + 4);
    base64_encode(&text, bytes, length);
    return text;
}

static char *route_of(const struct mcp_call *call, const char *verb) {
    return text_format("/v1/sandboxes/%s/files:%s", call->sandbox.text, verb);
}

/* Gives one byte more than `length` if the file goes on. */
static int read_part(struct mcp_call *call, int64_t offset, size_t length, struct buffer *ret_bytes,
                     struct error *error) {
    AUTO_FREE char *route = route_of(call, "read");
    json_auto_t *body = json_pack("{s:s, s:I, s:I}", "path", mcp_text(call, "path", ""), "offset",
                                  (json_int_t)offset, "length", (json_int_t)length + 1);
    const struct remote_call request = {.method = "POST", .path = route, .body = body};
    return remote_call_for_bytes(&call->remote, &request, ret_bytes, error);
}

/* NULL unless the bytes start as an image that models take. */
static const char *image_type(const struct buffer *bytes) {
    if (text_after(buffer_text(bytes), "\x89PNG\r\n\x1a\n"))
        return "image/png";
    return text_after(buffer_text(bytes), "\xff\xd8\xff") ? "image/jpeg" : NULL;
}

static int show_image(struct mcp_call *call, const char *type, struct error *error) {
    AUTO(buffer_clear) struct buffer bytes = {0};
    TRY(read_part(call, 0, IMAGE_SIZE_MAX, &bytes, error));
    if (bytes.length > IMAGE_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE,
                         "the image is over %zu KiB; make a smaller copy, or give an encoding to "
                         "read its bytes",
                         IMAGE_SIZE_MAX / KIB);

    AUTO(buffer_clear) struct buffer data = to_base64(buffer_text(&bytes), bytes.length);
    json_array_append_new(call->content, json_pack("{s:s, s:s, s:s}", "type", "image", "mimeType",
                                                   type, "data", buffer_text(&data)));
    return 0;
}

static void show_text(struct mcp_call *call, const uint8_t *bytes, size_t length) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(EXCERPT_GROWTH * length);
    size_t replaced = excerpt_decode(&text, bytes, length);
    mcp_show(call, &text);
    if (replaced > 0)
        mcp_say(call,
                "[Bytes that are not UTF-8, shown as U+FFFD: %zu. The encoding \"base64\" gives "
                "them exactly.]",
                replaced);
}

static int read_file(struct mcp_call *call, struct error *error) {
    int64_t offset = mcp_integer(call, "offset", 0);
    size_t limit = call->session->settings->max_output;
    if (is_base64(call))
        limit = limit / 4 * 3;

    AUTO(buffer_clear) struct buffer bytes = {0};
    TRY(read_part(call, offset, limit, &bytes, error));
    if (bytes.length == 0) {
        mcp_say(call, "[The file has no bytes from offset %" PRId64 ".]", offset);
        return 0;
    }
    if (offset == 0 && !mcp_text(call, "encoding", NULL) && image_type(&bytes))
        return show_image(call, image_type(&bytes), error);

    bool is_cut = bytes.length > limit;
    size_t length = MIN(bytes.length, limit);
    if (is_base64(call)) {
        AUTO(buffer_clear) struct buffer text = to_base64(bytes.data, length);
        mcp_show(call, &text);
    } else {
        length -= is_cut ? utf8_incomplete_tail(bytes.data, length) : 0;
        show_text(call, bytes.data, length);
    }

    if (is_cut)
        mcp_say(call, "[Cut after %zu bytes. The file goes on at offset %" PRId64 ".]", length,
                offset + (int64_t)length);
    return 0;
}

static int write_file(struct mcp_call *call, struct error *error) {
    const json_t *content = json_object_get(call->arguments, "content");
    const char *text = json_string_value(content);
    size_t length = json_string_length(content);
    AUTO(buffer_clear) struct buffer decoded = BUFFER_WITH_LIMIT(length);
    if (is_base64(call) && !base64_decode(&decoded, text, length))
        return error_set(error, ERROR_INVALID,
                         "content must be base64 with + and /, padded, and without line breaks");
    AUTO(buffer_clear) struct buffer data = is_base64(call)
                                                ? to_base64(buffer_text(&decoded), decoded.length)
                                                : to_base64(text, length);

    /* clang-format off */
    json_auto_t *body = json_pack("{s:s, s:s, s:b, s:b}",
        "path",        mcp_text(call, "path", ""),
        "data_base64", buffer_text(&data),
        "append",      json_is_true(json_object_get(call->arguments, "append")),
        "parents",     true);
    /* clang-format on */

    AUTO_FREE char *route = route_of(call, "write");
    json_auto_t *reply = NULL;
    TRY(remote_send(&call->remote, "POST", route, body, &reply, error));
    mcp_say(call, "bytes written: %" JSON_INTEGER_FORMAT,
            json_integer_value(json_object_get(reply, "bytes_written")));
    return 0;
}

/* A name cannot add a line of its own. */
static char *describe_entry(const json_t *entry) {
    const char *target = remote_text(entry, "symlink_target");
    char *line = text_format("%s %" JSON_INTEGER_FORMAT " %s%s%s", remote_text(entry, "file_type"),
                             json_integer_value(json_object_get(entry, "size_bytes")),
                             remote_text(entry, "path"), *target ? " -> " : "", target);
    text_make_printable(line);
    return line;
}

static int list_files(struct mcp_call *call, struct error *error) {
    AUTO_FREE char *route = route_of(call, "list");
    json_auto_t *body = json_pack("{s:s, s:I}", "path", mcp_text(call, "path", "."), "depth",
                                  (json_int_t)mcp_integer(call, "depth", 1));
    json_auto_t *reply = NULL;
    TRY(remote_send(&call->remote, "POST", route, body, &reply, error));

    const json_t *entries = json_object_get(reply, "entries");
    size_t count = json_array_size(entries);
    size_t shown = 0;
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(call->session->settings->max_output);
    for (; shown < count; shown++) {
        AUTO_FREE char *line = describe_entry(json_array_get(entries, shown));
        if (text.length + strlen(line) + 1 > text.limit)
            break;
        buffer_append_text(&text, line);
        buffer_append_text(&text, "\n");
    }

    if (shown > 0)
        mcp_show(call, &text);
    if (shown < count)
        mcp_say(call,
                "[Cut after %zu of %zu entries. List a folder further down, or search with "
                "run_command.]",
                shown, count);
    if (count == 0)
        mcp_say(call, "[The folder is empty.]");
    return 0;
}

#define PATH_PARAMETER                                                                   \
    {"path", MCP_TEXT, "Absolute, or from the sandbox's working folder; ~ is the home.", \
     .required = true}

const struct mcp_tool mcp_file_tools[] = {
    {
        .name = "read_file",
        .description = "Read a file in a sandbox. A long one is cut, and the result gives the "
                       "offset to go on from. A PNG or JPEG file is returned as an image, unless "
                       "an encoding is given.",
        .parameters =
            {
                MCP_SANDBOX_PARAMETER,
                PATH_PARAMETER,
                {"offset", MCP_INTEGER, "The byte to start at. Default: 0.", .most = OFFSET_MAX},
                {"encoding", MCP_ENCODING, "Use base64 for binary data. Default: utf-8."},
            },
        .effect = MCP_READS,
        .perform = read_file,
    },
    {
        .name = "write_file",
        .description = "Create or replace a file in a sandbox, or append to one. Missing folders "
                       "are made.",
        .parameters =
            {
                MCP_SANDBOX_PARAMETER,
                PATH_PARAMETER,
                {"content", MCP_DATA, "What to write, exactly.", .required = true},
                {"encoding", MCP_ENCODING,
                 "Of content. Use base64 for binary data. Default: utf-8."},
                {"append", MCP_SWITCH, "Add to the end of the file. Default: false."},
            },
        .effect = MCP_DESTROYS,
        .perform = write_file,
    },
    {
        .name = "list_files",
        .description = "List a folder in a sandbox. Each line has an entry's type, its size in "
                       "bytes and its absolute path.",
        .parameters =
            {
                MCP_SANDBOX_PARAMETER,
                {"path", MCP_TEXT, "The folder. Default: the sandbox's working folder."},
                {"depth", MCP_INTEGER, "How many levels to list. Default: 1.", .least = 1,
                 .most = DEPTH_MAX},
            },
        .effect = MCP_READS,
        .perform = list_files,
    },
    {0},
};
