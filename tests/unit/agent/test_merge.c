#include "../unit.h"
#include "base/text.h"
#include "control/diff_merge.h"
#include "wire/path.h"

/* clang-format off */
#define NONE {FILE_TYPE_NONE, 0}
#define SIZED(size) {FILE_TYPE_REGULAR, size}
#define FOLDER {FILE_TYPE_DIRECTORY, 0}
/* clang-format on */

/* An honest agent that gives `pace` differences at most, and nothing to every other request. */
struct agent {
    const struct wire_difference *differences;
    size_t count;
    size_t pace;
    size_t requests;
    char reached[WIRE_DIFF_PATH_MAX + 1];
    struct wire_differences reply;
};

static int ask_agent(void *context, const struct message *request,
                     const struct wire_differences **ret_reply,
                     struct error *error __attribute__((unused))) {
    struct agent *agent = context;
    assert_in_range(request->diff.limit, 1, WIRE_DIFFERENCES_MAX);
    size_t first = 0;
    while (first < agent->count &&
           path_compare(agent->differences[first].path, request->diff.after) <= 0)
        first++;

    size_t count = agent->requests++ % 2 ? MIN(agent->count - first, agent->pace) : 0;
    count = MIN(count, request->diff.limit);
    text_copy(agent->reached, sizeof agent->reached,
              count ? agent->differences[first + count - 1].path : request->diff.after);
    agent->reply = (struct wire_differences){
        {agent->differences + first, count}, agent->reached, first + count < agent->count};
    *ret_reply = &agent->reply;
    return 0;
}

static int ask_parrot(void *context, const struct message *request __attribute__((unused)),
                      const struct wire_differences **ret_reply,
                      struct error *error __attribute__((unused))) {
    *ret_reply = context;
    return 0;
}

static struct diff_merge merge_of(struct diff_source older, struct diff_source newer) {
    return (struct diff_merge){older, newer, "", 10, DEADLINE_NEVER, DEADLINE_NEVER};
}

static void expect_pages(struct diff_merge merge, const char *expected) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(KIB);
    char after[WIRE_DIFF_PATH_MAX + 1] = "";
    merge.after = after;
    do {
        AUTO(diff_page_clear) struct diff_page page = {0};
        assert_int_equal(diff_merge(&merge, &page, NULL), 0);
        assert_true(page.count <= merge.limit);
        if (!deadline_passed(merge.enough))
            assert_true(page.reached ? page.count == merge.limit : page.count > 0);

        for (const struct difference *each = page.items; each < page.items + page.count; each++)
            buffer_append_format(&text, "%c%s:%d%s ", "+~-"[each->change], each -> path,
                                 (int)each -> file.size, each->truncated ? "!" : "");
        text_copy(after, sizeof after, page.reached ?: "");
    } while (*after);
    assert_string_equal(buffer_text(&text), expected);
}

static const struct wire_difference then[] = {
    {"/a", NONE, FOLDER, 1, 0},
    {"/a/edited", NONE, SIZED(1), 1, 0},
    {"/a/gone", NONE, SIZED(2), 1, 0},
    {"/a/kept", NONE, SIZED(3), 1, 0},
    {"/a.back", SIZED(4), NONE, 0, 0},
    {"/deep", NONE, FOLDER, 1, 1},
    {"/lost", SIZED(5), SIZED(6), 1, 0},
    {"/remade", SIZED(7), NONE, 0, 0},
    {"/reverted", SIZED(8), SIZED(9), 1, 0},
    {"/still-gone", SIZED(10), NONE, 0, 0},
};

static const struct wire_difference now[] = {
    {"/a", NONE, FOLDER, 1, 0},
    {"/a/edited", NONE, SIZED(1), 2, 0},
    {"/a/kept", NONE, SIZED(3), 1, 0},
    {"/a/new", NONE, SIZED(11), 1, 0},
    {"/deep", NONE, FOLDER, 1, 1},
    {"/lost", SIZED(5), NONE, 0, 0},
    {"/remade", SIZED(7), SIZED(12), 1, 0},
    {"/still-gone", SIZED(10), NONE, 0, 0},
};

TEST(the_template_gives_the_guests_own_list) {
    struct agent agent = {now, ARRAY_SIZE(now), .pace = 3};
    expect_pages(merge_of((struct diff_source){0}, (struct diff_source){ask_agent, &agent}),
                 "+/a:0 +/a/edited:1 +/a/kept:3 +/a/new:11 +/deep:0! -/lost:5 ~/remade:12 "
                 "-/still-gone:10 ");
}

TEST(two_lists_merge_alike_whatever_the_pace_the_limit_and_the_hurry) {
    for (size_t i = 0; i < (size_t)4 * 4 * 10 * 2; i++) {
        struct agent older = {then, ARRAY_SIZE(then), .pace = 1 + i % 4};
        struct agent newer = {now, ARRAY_SIZE(now), .pace = 1 + i / 4 % 4};
        struct diff_merge merge = merge_of((struct diff_source){ask_agent, &older},
                                           (struct diff_source){ask_agent, &newer});
        merge.limit = 1 + i / 16 % 10;
        merge.enough = i / 160 ? deadline_in(0) : DEADLINE_NEVER;
        expect_pages(merge, "~/a/edited:1 -/a/gone:2 +/a/new:11 +/a.back:4 ~/deep:0! -/lost:6 "
                            "+/remade:12 ~/reverted:8 ");
    }
}

static void expect_refusal(struct wire_differences reply, struct deadline give_up,
                           const char *words) {
    struct diff_merge merge =
        merge_of((struct diff_source){0}, (struct diff_source){ask_parrot, &reply});
    merge.after = "/b";
    merge.give_up = give_up;

    AUTO(diff_page_clear) struct diff_page page = {0};
    struct error error;
    assert_int_equal(diff_merge(&merge, &page, &error), -ERROR_UNAVAILABLE);
    assert_non_null(strstr(error.message, words));
}

TEST(paths_that_are_malformed_or_out_of_order_are_refused) {
    static const char *const replies[][3] = {
        {"/a", "/c", "/c"},    {"/b", "/c", "/c"},   {"/d", "/c", "/d"},      {"/c", "/c", "/c"},
        {"/c", "/e", "/d"},    {"/c", "/d", ""},     {"/c", "d", "d"},        {"/c", "/d/", "/e"},
        {"/c", "/d//e", "/e"}, {"/c", "/d/.", "/e"}, {"/c", "/d/../e", "/e"}, {"/c", "/d", "/e/.."},
    };
    for (size_t i = 0; i < ARRAY_SIZE(replies); i++) {
        const struct wire_difference listed[] = {{replies[i][0], .now = FOLDER},
                                                 {replies[i][1], .now = FOLDER}};
        expect_refusal((struct wire_differences){{listed, 2}, replies[i][2], false}, DEADLINE_NEVER,
                       "out of order");
    }
}

TEST(a_guest_that_gets_nowhere_is_given_up) {
    struct wire_differences stalling = {.reached = "/b", .more = true};
    expect_refusal(stalling, DEADLINE_NEVER, "too long");
    expect_refusal((struct wire_differences){.reached = "/b"}, deadline_in(0), "too long");
}

TEST(a_guest_that_never_ends_yields_a_page_with_a_place_to_go_on_from) {
    struct wire_differences endless = {.reached = "/b", .more = true};
    struct diff_merge merge =
        merge_of((struct diff_source){0}, (struct diff_source){ask_parrot, &endless});

    AUTO(diff_page_clear) struct diff_page page = {0};
    assert_int_equal(diff_merge(&merge, &page, NULL), 0);
    assert_int_equal(page.count, 0);
    assert_string_equal(page.reached, "/b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_template_gives_the_guests_own_list),
        cmocka_unit_test(two_lists_merge_alike_whatever_the_pace_the_limit_and_the_hurry),
        cmocka_unit_test(paths_that_are_malformed_or_out_of_order_are_refused),
        cmocka_unit_test(a_guest_that_gets_nowhere_is_given_up),
        cmocka_unit_test(a_guest_that_never_ends_yields_a_page_with_a_place_to_go_on_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
