        struct wire_parse_response parse_response;
        struct wire_response_part response_part;
