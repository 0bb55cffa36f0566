    /* Server to keeper: a port's HTTP response, as wire/response.h describes. */
    MESSAGE_PARSE_RESPONSE = 85,
    MESSAGE_RESPONSE_PART = 86,
