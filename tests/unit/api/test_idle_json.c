#include "bodies.h"

#include "model/idle.h"

#define ACCESS "'access_idle':{'kind':'inactivity','activity_source':'access'}"
#define COMMAND "'command_idle':{'kind':'inactivity','activity_source':'command'}"
#define STAGE(set, at, action) "{'condition_set':'" set "','at':'" at "','action':'" action "'}"
#define ON_ACCESS(at, action) STAGE("access_idle", at, action)
#define STAGES(list) "{'condition_sets':{" ACCESS "},'stages':[" list "]}"

static int parse(const char *text, struct idle_policy *policy, struct error *error) {
    AUTO(json_decref) json_t *object = NULL;
    assert_int_equal(object_of(text, &object, NULL), 0);
    return idle_policy_from_json(object, "p", policy, error);
}

TEST(a_policy_is_read_whole_and_written_back) {
    static const char text[] =
        "{'wake':{'on':['command']},'condition_sets':{" ACCESS "," COMMAND ",'guest_activity':"
        "{'kind':'guest_activity','max_guest_idle_extension':'60s'}},'stages':["
        "{'condition_set':'access_idle','at':'90s','action':'stop'},"
        "{'condition_set':'guest_activity','at':'5s','action':'none'},"
        "{'condition_set':'access_idle','at':'91s','action':'stop'}]}";
    struct idle_policy policy = {0};
    assert_int_equal(parse(text, &policy, NULL), 0);

    assert_true(policy.wakes_on_command && !policy.wakes_on_access);
    assert_true(policy.declared[IDLE_SINCE_COMMAND]);
    assert_int_equal(policy.guest_extension, MINUTE);
    assert_int_equal(policy.stage_count, 3);
    assert_int_equal(policy.stages[0].action, IDLE_STOP);
    assert_int_equal(policy.stages[1].clock, IDLE_SINCE_GUEST);
    assert_int_equal(policy.stages[2].at, 91 * SECOND);

    AUTO(json_decref) json_t *given = NULL;
    AUTO(json_decref) json_t *written = idle_policy_to_json(&policy);
    assert_int_equal(object_of(text, &given, NULL), 0);
    assert_true(json_equal(written, given));
}

TEST(null_is_omission_and_unknown_fields_are_ignored) {
    static const char *const cases[] = {
        "{}",
        "{'wake':null,'condition_sets':null,'stages':null,'other':1}",
        "{'wake':{'on':null},'condition_sets':{'access_idle':null,'other':1},'stages':[]}",
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct idle_policy policy = {.stage_count = 1, .wakes_on_access = true};
        assert_int_equal(parse(cases[i], &policy, NULL), 0);
        assert_int_equal(policy.stage_count, 0);
        assert_false(policy.wakes_on_access || policy.declared[IDLE_SINCE_ACCESS]);
    }
}

TEST(the_longest_times_come_back_exactly) {
    for (int64_t at = IDLE_TIMEOUT_MAX - MINUTE; at <= IDLE_TIMEOUT_MAX; at += SECOND) {
        struct idle_policy policy = {.declared = {true}, .stage_count = 1, .stages = {{.at = at}}};
        AUTO(json_decref) json_t *written = idle_policy_to_json(&policy);
        struct idle_policy again = {0};
        assert_int_equal(idle_policy_from_json(written, "p", &again, NULL), 0);
        assert_int_equal(again.stages[0].at, at);
    }
}

TEST(a_bad_policy_names_the_place) {
    static const struct bad_body cases[] = {
        {"{'wake':[]}", ERROR_WRONG_SHAPE, "p.wake"},
        {"{'wake':{'on':'access'}}", ERROR_WRONG_SHAPE, "p.wake.on"},
        {"{'wake':{'on':['access',null]}}", ERROR_WRONG_SHAPE, "p.wake.on[1]"},
        {"{'wake':{'on':['access\\u0000']}}", ERROR_INVALID, "p.wake.on[0]"},
        {"{'condition_sets':[]}", ERROR_WRONG_SHAPE, "p.condition_sets"},
        {"{'condition_sets':{'access_idle':{}}}", ERROR_WRONG_SHAPE,
         "p.condition_sets.access_idle.kind"},
        {"{'condition_sets':{'command_idle':{'kind':'inactivity','activity_source':'access'}}}",
         ERROR_INVALID, "p.condition_sets.command_idle.activity_source"},
        {"{'condition_sets':{'guest_activity':{'kind':'guest_activity',"
         "'max_guest_idle_extension':1}}}",
         ERROR_WRONG_SHAPE, "p.condition_sets.guest_activity.max_guest_idle_extension"},
        {"{'stages':{}}", ERROR_WRONG_SHAPE, "p.stages"},
        {STAGES("null"), ERROR_WRONG_SHAPE, "p.stages[0]"},
        {STAGES("{}"), ERROR_WRONG_SHAPE, "p.stages[0].condition_set"},
        {STAGES(STAGE("other", "1s", "stop")), ERROR_INVALID, "p.stages[0].condition_set"},
        {STAGES(STAGE("command_idle", "1s", "stop")), ERROR_INVALID, "p.stages[0].condition_set"},
        {STAGES(ON_ACCESS("0s", "stop")), ERROR_WRONG_SHAPE, "p.stages[0].at"},
        {STAGES(ON_ACCESS("1.5s", "stop")), ERROR_WRONG_SHAPE, "p.stages[0].at"},
        {STAGES(ON_ACCESS("49711d", "stop")), ERROR_INVALID, "p.stages[0].at"},
        {STAGES(ON_ACCESS("1s", "kill")), ERROR_INVALID, "p.stages[0].action"},
        {STAGES(ON_ACCESS("60s", "pause") "," ON_ACCESS("1m", "stop")), ERROR_INVALID,
         "p.stages[1].at"},
        {STAGES(ON_ACCESS("1s", "stop") "," ON_ACCESS("2s", "suspend")), ERROR_INVALID,
         "p.stages[1].action"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct idle_policy policy;
        struct error error = {0};
        expect_error(&cases[i], parse(cases[i].text, &policy, &error), &error);
    }
}

TEST(there_is_room_for_the_most_stages_and_no_more) {
    struct idle_policy policy = {.declared = {true}, .stage_count = IDLE_STAGES_MAX};
    for (size_t i = 0; i < IDLE_STAGES_MAX; i++)
        policy.stages[i].at = (int64_t)(i + 1) * SECOND;
    AUTO(json_decref) json_t *written = idle_policy_to_json(&policy);
    assert_int_equal(idle_policy_from_json(written, "p", &policy, NULL), 0);

    struct error error = {0};
    json_array_append_new(json_object_get(written, "stages"), json_object());
    assert_int_equal(idle_policy_from_json(written, "p", &policy, &error), -ERROR_INVALID);
    assert_string_equal(error_find_detail(&error, "field"), "p.stages");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_is_read_whole_and_written_back),
        cmocka_unit_test(null_is_omission_and_unknown_fields_are_ignored),
        cmocka_unit_test(the_longest_times_come_back_exactly),
        cmocka_unit_test(a_bad_policy_names_the_place),
        cmocka_unit_test(there_is_room_for_the_most_stages_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
