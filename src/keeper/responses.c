/* Parsing the HTTP responses of a guest's ports, for the server. */
#include "base/memory.h"
#include "base/text.h"
#include "http/response_parser.h"
#include "keeper/keeper.h"

struct response {
    struct response_parser parser;
    char *sought;
    char *replacement;
    bool head_told;
    struct buffer content; /* what has not been told */
};

static struct response *response_new(const struct wire_response_options *options) {
    struct response *response = NEW(struct response);
    response_parser_init(&response->parser, options->to_head);
    response->sought = text_duplicate(options->sought);
    response->replacement = text_duplicate(options->replacement);
    response->content = BUFFER_WITH_LIMIT(WIRE_RESPONSE_DATA_MAX);
    return response;
}

void response_free(struct response *response) {
    if (!response)
        return;

    response_parser_clear(&response->parser);
    free(response->sought);
    free(response->replacement);
    buffer_clear(&response->content);
    free(response);
}

static int replace_in_content(struct response *response, struct error *error) {
    AUTO(buffer_clear) struct buffer original = response->content;
    const char *rest = buffer_text(&original);
    const char *end = rest + original.length;
    size_t length = strlen(response->sought);

    response->content = BUFFER_WITH_LIMIT(WIRE_RESPONSE_CONTENT_MAX);
    for (const char *found; (found = memmem(rest, (size_t)(end - rest), response->sought, length));
         rest = found + length) {
        buffer_append(&response->content, rest, (size_t)(found - rest));
        buffer_append_text(&response->content, response->replacement);
    }
    buffer_append(&response->content, rest, (size_t)(end - rest));

    if (response->content.failed)
        return error_set(error, ERROR_TOO_LARGE, "the response is over %zu bytes",
                         WIRE_RESPONSE_CONTENT_MAX);
    response->parser.content_length = (int64_t)response->content.length;
    return 0;
}

static void tell(struct response *response, size_t surplus, struct buffer *output) {
    const struct response_parser *parser = &response->parser;
    struct wire_header headers[RESPONSE_HEADERS_MAX];
    struct wire_response_part part = {
        .content = {response->content.data, response->content.length},
        .complete = parser->complete,
        .surplus = surplus,
    };

    if (parser->head_complete && !TAKE(response->head_told, true)) {
        for (size_t i = 0; i < parser->names.count; i++)
            headers[i] = (struct wire_header){parser->names.items[i], parser->values.items[i]};
        part.head = (struct wire_response_head){
            .status = (uint64_t)parser->status,
            .sized = parser->content_length >= 0,
            .length = (uint64_t)MAX(parser->content_length, 0),
            .headers = {headers, parser->names.count},
        };
    }

    message_append(output, 0, &(struct message){MESSAGE_RESPONSE_PART, .response_part = part});
    buffer_reset(&response->content);
}

int response_parse(struct client *client, const struct wire_parse_response *request,
                   struct error *error) {
    if (!client->response)
        client->response = response_new(&request->options);

    struct response *response = client->response;
    struct reader input = {.data = request->data.data, .length = request->data.length};
    if (input.length > 0)
        TRY(response_parser_feed(&response->parser, &input, &response->content, error));
    else
        TRY(response_parser_finish(&response->parser, error));

    if (*response->sought && !response->parser.complete) {
        message_append(&client->output, 0, &(struct message){.type = MESSAGE_RESPONSE_PART});
        return 0;
    }
    if (*response->sought)
        TRY(replace_in_content(response, error));
    tell(response, input.length, &client->output);
    return 0;
}
