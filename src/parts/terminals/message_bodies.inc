        struct wire_write write; /* and INPUT */
        struct wire_written written;
        struct wire_read_stream read_stream;
        struct wire_stream_data stream_data;
        struct wire_stream_name stream_name;
        struct wire_connect connect;
        struct wire_resize resize;
