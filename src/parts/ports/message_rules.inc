    [MESSAGE_RESPONSE_PART]  = {.schema = &response_part_schema},
    [MESSAGE_PARSE_RESPONSE] = {&parse_response_schema, RECEIVER_KEEPER, MESSAGE_RESPONSE_PART},
