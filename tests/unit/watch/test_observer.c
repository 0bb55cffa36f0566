/* The observer, on a real folder. Each script has ended before the observer hears of it, which is
 * the worst that a race can do. */
#include "../core/scratch.h"
#include "../unit.h"
#include "agent/budget.h"
#include "agent/folders.h"
#include "agent/loop.h"
#include "agent/observer.h"

static const struct budget shares = {.watched_folders = 50};
static struct observer *observer;
static struct text_list heard;

const struct budget *budget(void) {
    return &shares;
}

static void on_event(void *owner __attribute__((unused)), enum file_event_kind kind,
                     const char *path, bool is_folder) {
    text_list_add_format(&heard, "%c%s%s", "+*->~"[kind], path, is_folder ? "/" : "");
}

static void on_loss(void *owner __attribute__((unused))) {
    text_list_add(&heard, "lost");
}

static void on_end(void *owner __attribute__((unused)), enum watcher_end end) {
    text_list_add(&heard, end == WATCHER_ROOT_GONE ? "gone" : "full");
}

static bool make_no_room(const void *owner __attribute__((unused))) {
    return false;
}

static const struct observer_hooks hooks = {on_event, on_loss, on_end, NULL, make_no_room};

static void run(const char *script) {
    text_list_clear(&heard);
    assert_int_equal(system(script), 0); /* NOLINT(cert-env33-c) */
}

static void after(const char *script) {
    run(script);
    assert_true(observer_catch_up(observer, DEADLINE_NEVER));
}

static void expect(const char *script, const char *events) {
    after(script);
    AUTO(buffer_clear) struct buffer all = BUFFER_WITH_LIMIT(MIB);
    for (size_t i = 0; i < heard.count; i++)
        buffer_append_format(&all, "%s%s", i > 0 ? " " : "", heard.items[i]);
    assert_string_equal(buffer_text(&all), events);
}

static bool has_heard(const char *event) {
    return text_index(event, (const char *const *)heard.items, heard.count) < heard.count;
}

static void given(void **state, enum observer_scope scope, const char *script) {
    assert_int_equal(chdir(*state), 0);
    run("mkdir root outside");
    assert_int_equal(chdir("root"), 0);
    run(script);

    AUTO_FREE char *root = realpath(".", NULL);
    assert_int_equal(observer_new(root, scope, &hooks, NULL, &observer, NULL), 0);
    expect(":", "");
}

static int finish(void **state) {
    observer_free(TAKE_POINTER(observer));
    text_list_clear(&heard);
    return folders_count() == 0 && chdir("/") == 0 ? scratch_remove(state) : -1;
}

TEST(what_a_new_folder_holds_already_is_reported) {
    given(state, OBSERVE_TREE, ":");
    expect("mkdir -p a/b; echo >a/b/f", "+a/ +a/b/ +a/b/f");
    expect("echo >>a/b/f; chmod 600 a/b/f; rm -r a", "*a/b/f ~a/b/f -a/b/f -a/b/ -a/");
    assert_int_equal(folders_count(), 1);
}

TEST(without_recursion_only_the_folder_itself_is_heard) {
    given(state, OBSERVE_FOLDER, "mkdir old");
    expect(": >old/f; mkdir new; : >new/f; : >f", "+new/ +f");
}

TEST(a_folder_is_followed_through_renames_but_not_out_of_the_tree) {
    given(state, OBSERVE_TREE, "mkdir -p a/b; : >a/b/f");
    expect("mv a c", ">a/ +c/ +c/b/ +c/b/f");
    expect("mkdir n; mv c n/d", "+n/ >c/ +n/d/ +n/d/b/ +n/d/b/f");
    expect("echo >>n/d/b/f", "*n/d/b/f");
    expect("mv n ../outside; echo >>../outside/n/d/b/f", ">n/");
    assert_int_equal(folders_count(), 1);
}

TEST(two_folders_that_swap_names_are_each_heard_by_the_new_one) {
    given(state, OBSERVE_TREE, "mkdir a b; : >a/was-a; : >b/was-b");
    after("mv a c; mv b a; mv c b");
    expect("rm b/was-a a/was-b", "-b/was-a -a/was-b");
}

TEST(a_link_is_not_followed) {
    given(state, OBSERVE_TREE, "ln -s ../outside old");
    expect("mkdir new; rmdir new; ln -s ../outside new", "+new/ -new/ +new");
    expect(": >../outside/f", "");
}

TEST(a_draft_shows_only_as_the_file_that_it_becomes) {
    given(state, OBSERVE_TREE, ":");
    expect("echo >.berth-draft-1; mv .berth-draft-1 f", "+f *f");
}

TEST(the_roots_going_is_the_end) {
    given(state, OBSERVE_TREE, ":");
    expect("mv ../root ../other; : >f", ">/ gone");
}

TEST(more_folders_than_the_limit_are_reported_and_not_kept) {
    given(state, OBSERVE_TREE, ":");
    after("mkdir $(seq 60)");
    assert_true(has_heard("full"));
    assert_int_equal(folders_count(), shares.watched_folders);
}

TEST(after_the_kernels_queue_overflows_all_is_watched_again) {
    given(state, OBSERVE_TREE, ":");
    after("n=$(cat /proc/sys/fs/inotify/max_queued_events); while [ $n -gt 0 ]; do"
          " echo >>a; echo >>b; n=$((n - 2)); done; mkdir unheard");
    assert_true(has_heard("lost"));
    assert_false(has_heard("+unheard/"));
    expect(": >unheard/f", "+unheard/f");
}

TEST(the_loop_alone_gets_a_tree_read) {
    given(state, OBSERVE_TREE, ":");
    run("mkdir -p a/b; : >a/b/f");
    while (!has_heard("+a/b/f"))
        assert_int_equal(loop_run_once(NULL), 0);
}

#define OBSERVED(name) cmocka_unit_test_setup_teardown(name, scratch_make, finish)

int main(void) {
    const struct CMUnitTest tests[] = {
        OBSERVED(what_a_new_folder_holds_already_is_reported),
        OBSERVED(without_recursion_only_the_folder_itself_is_heard),
        OBSERVED(a_folder_is_followed_through_renames_but_not_out_of_the_tree),
        OBSERVED(two_folders_that_swap_names_are_each_heard_by_the_new_one),
        OBSERVED(a_link_is_not_followed),
        OBSERVED(a_draft_shows_only_as_the_file_that_it_becomes),
        OBSERVED(the_roots_going_is_the_end),
        OBSERVED(more_folders_than_the_limit_are_reported_and_not_kept),
        OBSERVED(after_the_kernels_queue_overflows_all_is_watched_again),
        OBSERVED(the_loop_alone_gets_a_tree_read),
    };
    return loop_open(NULL) < 0 ? EXIT_FAILURE : cmocka_run_group_tests(tests, NULL, NULL);
}
