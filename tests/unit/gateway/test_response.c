#include "../unit.h"

#include "base/text.h"
#include "gateway/http1_response.h"

#define OK "HTTP/1.1 200 OK\r\n"
#define SWITCH "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: "

static int follow(struct http1_response *response, const char *text, size_t step) {
    size_t used = 0;
    while (used < strlen(text) && !response->complete)
        used += TRY(http1_response_follow(response, (const uint8_t *)text + used,
                                          MIN(step, strlen(text) - used), NULL));
    return (int)used;
}

TEST(a_response_ends_in_the_same_place_however_it_arrives) {
    static const struct {
        const char *text;
        bool to_head;
    } cases[] = {
        {OK "Content-Length: 2\r\n\r\nok", false},
        {OK "Content-Length: 2\r\n\r\n", true},
        {OK "Transfer-Encoding: chunked\r\n\r\n", true},
        {OK "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nA: b\r\n\r\n", false},
        {OK "Connection: upgrade\r\nUpgrade: h2\r\nContent-Length: 2\r\n\r\nok", false},
        {"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 None\r\n\r\n", false},
        {"HTTP/1.1 304 Same\r\nContent-Length: 2\r\n\r\n", false},
        {SWITCH "WebSocket\r\n\r\n", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        for (size_t step = 1; step <= 1000; step *= 10) {
            struct http1_response response;
            http1_response_init(&response, cases[i].to_head, true);
            AUTO_FREE char *text = text_format("%swhat follows", cases[i].text);
            assert_int_equal(follow(&response, text, step), strlen(cases[i].text));
            assert_int_equal(response.switched, text_after(text, SWITCH) != NULL);
        }
    }
}

TEST(only_a_websocket_that_was_asked_for_may_be_switched_to) {
    struct http1_response response;
    http1_response_init(&response, false, false);
    assert_int_equal(follow(&response, SWITCH "websocket\r\n\r\n", 99), -ERROR_UNAVAILABLE);
    http1_response_init(&response, false, true);
    assert_int_equal(follow(&response, SWITCH "websocket2\r\n\r\n", 99), -ERROR_UNAVAILABLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_response_ends_in_the_same_place_however_it_arrives),
        cmocka_unit_test(only_a_websocket_that_was_asked_for_may_be_switched_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
