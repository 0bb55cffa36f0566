#include "wire/transfer.h"

#include "wire/message.h"

/* clang-format off */
DEFINE_SHARED_SCHEMA(write_schema, struct wire_write,
    FIELD(struct wire_write, id, TEXT, 1, WIRE_PROCESS_ID_MAX),
    FIELD(struct wire_write, offset, INTEGER, 0, INT64_MAX),
    FIELD(struct wire_write, data, BYTES, 0, WIRE_TRANSFER_MAX),
    FIELD(struct wire_write, end, INTEGER, 0, 1));

DEFINE_SHARED_SCHEMA(written_schema, struct wire_written,
    FIELD(struct wire_written, offset, INTEGER, 0, INT64_MAX));

DEFINE_SHARED_SCHEMA(read_stream_schema, struct wire_read_stream,
    STREAM_ID_FIELD(struct wire_read_stream, id),
    FIELD(struct wire_read_stream, offset, INTEGER, 0, INT64_MAX));

DEFINE_SHARED_SCHEMA(stream_data_schema, struct wire_stream_data,
    FIELD(struct wire_stream_data, data, BYTES, 0, WIRE_TRANSFER_MAX));

DEFINE_SHARED_SCHEMA(stream_name_schema, struct wire_stream_name,
    STREAM_ID_FIELD(struct wire_stream_name, id));

DEFINE_SHARED_SCHEMA(connect_schema, struct wire_connect,
    STREAM_ID_FIELD(struct wire_connect, id),
    FIELD(struct wire_connect, port, INTEGER, 1, UINT16_MAX));

DEFINE_SHARED_SCHEMA(terminal_size_schema, struct wire_terminal_size,
    FIELD(struct wire_terminal_size, columns, INTEGER, 0, UINT16_MAX),
    FIELD(struct wire_terminal_size, rows, INTEGER, 0, UINT16_MAX));

DEFINE_SHARED_SCHEMA(resize_schema, struct wire_resize,
    FIELD(struct wire_resize, process_id, TEXT, 1, WIRE_PROCESS_ID_MAX),
    FIELD_OF(struct wire_resize, size, RECORD, 0, 0, terminal_size_schema));
/* clang-format on */
