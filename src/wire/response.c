#include "wire/response.h"

DEFINE_SCHEMA(options_schema, struct wire_response_options,
              FIELD(struct wire_response_options, to_head, INTEGER, 0, 1),
              FIELD(struct wire_response_options, sought, PATH, 0, WIRE_RESPONSE_TEXT_MAX),
              FIELD(struct wire_response_options, replacement, PATH, 0, WIRE_RESPONSE_TEXT_MAX));

DEFINE_SHARED_SCHEMA(parse_response_schema, struct wire_parse_response,
                     FIELD_OF(struct wire_parse_response, options, RECORD, 0, 0, options_schema),
                     FIELD(struct wire_parse_response, data, BYTES, 0, WIRE_RESPONSE_DATA_MAX));

DEFINE_SCHEMA(header_schema, struct wire_header,
              FIELD(struct wire_header, name, TEXT, 1, WIRE_RESPONSE_TEXT_MAX),
              FIELD(struct wire_header, value, PATH, 0, WIRE_RESPONSE_TEXT_MAX));

DEFINE_SCHEMA(head_schema, struct wire_response_head,
              FIELD(struct wire_response_head, status, INTEGER, 0, 999),
              FIELD(struct wire_response_head, sized, INTEGER, 0, 1),
              FIELD(struct wire_response_head, length, INTEGER, 0, INT64_MAX),
              FIELD_OF(struct wire_response_head, headers, LIST, 0, WIRE_RESPONSE_HEADERS_MAX,
                       header_schema));

DEFINE_SHARED_SCHEMA(response_part_schema, struct wire_response_part,
                     FIELD_OF(struct wire_response_part, head, RECORD, 0, 0, head_schema),
                     FIELD(struct wire_response_part, content, BYTES, 0, WIRE_RESPONSE_CONTENT_MAX),
                     FIELD(struct wire_response_part, complete, INTEGER, 0, 1),
                     FIELD(struct wire_response_part, surplus, INTEGER, 0, WIRE_RESPONSE_DATA_MAX));
