#include "../unit.h"

#include <string.h>

#include "gateway/sniff.h"

TEST(first_bytes_are_told_apart) {
    static const struct {
        const char *bytes;
        enum speech speech;
    } cases[] = {
        {"", SPEECH_UNDECIDED},
        {"\x16", SPEECH_UNDECIDED},
        {"GET /a HTT", SPEECH_UNDECIDED},
        {"\x16\3", SPEECH_TLS},
        {"\x15\3\1", SPEECH_TLS},
        {"\x80\x2e\1\3", SPEECH_TLS},
        {"GET / HTTP/1.1\r\n", SPEECH_HTTP1},
        {"\r\n get\t/\thttp/1.1\n", SPEECH_HTTP1},
        {"PRI * HTTP/2.0\r\n", SPEECH_HTTP2},
        {"SSH-2.0-client", SPEECH_UNDECIDED},
        {"SSH-2.0-client\r\n", SPEECH_SSH},
        {"SSH-2.0-x / HTTP/1.1\r\n", SPEECH_HTTP1},
        {"EHLO a.test\r\n", SPEECH_OTHER},
        {"PING\n", SPEECH_OTHER},
        {"*1\r\n", SPEECH_OTHER},
        {"\x16\1", SPEECH_OTHER},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        if (sniff((const uint8_t *)cases[i].bytes, strlen(cases[i].bytes)) != cases[i].speech)
            fail_msg("case %zu", i);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_bytes_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
