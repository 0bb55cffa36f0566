#include "../unit.h"

#include <string.h>

#include "model/session.h"

TEST(an_id_tells_its_kind_and_sorts_by_age_whatever_that_is) {
    struct session_id earlier = session_id_generate(SESSION_FILE_WATCH);

    for (enum session_kind kind = 0; kind < SESSION_KIND_COUNT; kind++) {
        struct session_id made = session_id_generate(kind);
        struct session_id id;
        assert_int_equal(session_id_parse(made.text, &id, NULL), 0);

        assert_int_equal(session_id_kind(&id), kind);
        assert_int_equal(strlen(session_id_uuid(&id)), UUID_TEXT_LENGTH);
        assert_true(strcmp(session_id_uuid(&earlier), session_id_uuid(&id)) < 0);
        earlier = id;
    }
    assert_int_equal(session_id_parse(sandbox_id_generate().text, &earlier, NULL), -ERROR_INVALID);
}

TEST(the_state_takes_the_client_and_the_time_into_account) {
    static const struct {
        enum session_kind kind;
        enum session_state stored;
        bool connected;
        bool expired;
        enum session_state shown;
    } cases[] = {
        {SESSION_TERMINAL, SESSION_OPEN, true, false, SESSION_OPEN},
        {SESSION_TERMINAL, SESSION_OPEN, true, true, SESSION_OPEN},
        {SESSION_TERMINAL, SESSION_OPEN, false, false, SESSION_RECONNECTING},
        {SESSION_TERMINAL, SESSION_OPEN, false, true, SESSION_CLOSED},
        {SESSION_TERMINAL, SESSION_PENDING, false, false, SESSION_PENDING},
        {SESSION_TERMINAL, SESSION_PENDING, false, true, SESSION_CLOSED},
        {SESSION_PORT, SESSION_OPEN, false, false, SESSION_OPEN},
        {SESSION_PORT, SESSION_REVOKED, false, true, SESSION_REVOKED},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct session session = {.kind = cases[i].kind, .state = cases[i].stored, .expires_at = 2};
        assert_int_equal(
            session_current_state(&session, cases[i].connected, cases[i].expired ? 2 : 1),
            cases[i].shown);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_tells_its_kind_and_sorts_by_age_whatever_that_is),
        cmocka_unit_test(the_state_takes_the_client_and_the_time_into_account),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
