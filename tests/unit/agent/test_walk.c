/* The walk, on a real overlay in a mount namespace of its own. Without root, these are skipped. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "../unit.h"
#include "agent/fixtures.h"
#include "agent/listing.h"
#include "agent/walk.h"
#include "base/file.h"
#include "base/text.h"
#include "wire/path.h"

#define TEMPLATE                                                                               \
    "mkdir -p d/sub e keep; echo one >d/f; echo two >d/sub/g; echo uno >e/f; echo 3 >keep/h; " \
    "echo top >top; ln -s top link; head -c 300000 /dev/zero >large; "                         \
    "find . -exec touch -h -d @1000 {} +"

static char top[] = "/var/tmp/berth-unit-XXXXXX";
static bool may_mount;
static struct layers layers = {-1, -1, -1};

static void run(const char *folder, const char *script) {
    AUTO_FREE char *line = text_format("set -e; cd %s/%s; %s", top, folder, script);
    assert_int_equal(system(line), 0); /* NOLINT(cert-env33-c) */
}

/* Leaves us in the overlay, after `script` has run there. */
static void given(const char *script) {
    if (!may_mount)
        skip();
    assert_int_equal(mount("tmpfs", top, "tmpfs", 0, NULL), 0);
    run(".", "mkdir template upper work merged; cd template; " TEMPLATE);
    assert_int_equal(chdir(top), 0);
    assert_int_equal(mount("overlay", "merged", "overlay", 0,
                           "lowerdir=template,upperdir=upper,workdir=work,redirect_dir=on"),
                     0);

    layers = (struct layers){directory_open(AT_FDCWD, "merged", NULL),
                             directory_open(AT_FDCWD, "template", NULL),
                             directory_open(AT_FDCWD, "upper", NULL)};
    assert_int_equal(chdir("merged"), 0);
    run("merged", script);
}

static int unmount(void **state __attribute__((unused))) {
    close_fd(&layers.merged);
    close_fd(&layers.template);
    close_fd(&layers.upper);
    umount2(top, MNT_DETACH);
    return chdir("/");
}

static bool next(struct walk *walk, struct wire_difference *ret_difference, size_t *steps) {
    for (;;) {
        ++*steps;
        int outcome = walk_step(walk, ret_difference, NULL);
        assert_true(outcome >= 0);
        if (outcome != WALK_WORKING)
            return outcome == WALK_FOUND;
    }
}

/* Each difference as "/path:<type before><type now> ". */
static char *list_after(struct walk *walk, const char *after) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(MIB);
    assert_int_equal(walk_seek(walk, after, NULL), 0);
    size_t steps = 0;
    for (struct wire_difference each; next(walk, &each, &steps);)
        buffer_append_format(&text, "%s:%c%c%s ", each.path, "-fdlo"[each.before.type],
                             "-fdlo"[each.now.type], each.truncated ? "!" : "");
    assert_false(text.failed);
    return text_duplicate(buffer_text(&text));
}

static void expect_after(struct walk *walk, const char *after, const char *expected) {
    AUTO_FREE char *listed = list_after(walk, after);
    assert_string_equal(listed, expected);
}

/* Also goes on from each entry, with a new walk and with one that has been further. */
static void expect(const char *expected) {
    AUTO(walk_free) struct walk *used = walk_new(&layers, MIB);
    expect_after(used, "", expected);

    for (const char *rest = expected; *rest;) {
        AUTO(walk_free) struct walk *fresh = walk_new(&layers, MIB);
        AUTO_FREE char *path = text_from_bytes(rest, strcspn(rest, ":"));
        rest = strchr(rest, ' ') + 1;
        expect_after(fresh, path, rest);
        expect_after(used, path, rest);
    }
}

static struct wire_difference difference_at(const char *path) {
    AUTO(walk_free) struct walk *walk = walk_new(&layers, MIB);
    assert_int_equal(walk_seek(walk, "", NULL), 0);
    struct wire_difference each;
    size_t steps = 0;
    do
        assert_true(next(walk, &each, &steps));
    while (!text_equal(each.path, path));
    each.path = path;
    return each;
}

TEST(copying_up_is_no_change) {
    given(": >>large; : >>d/sub/g; chown -h 0 link; chmod 600 top; chmod 644 top; "
          "touch e/x; rm e/x; mv keep away; mv away keep");
    assert_true(file_exists(layers.upper, "large"));
    expect("");
}

TEST(a_folder_is_followed_by_all_that_it_holds) {
    given("mkdir -p n/z; touch n/z/x n.b \"$(printf 'n\\377')\"; mkfifo n/p; ln -s /d n/l");
    expect("/n:-d /n/l:-l /n/p:-o /n/z:-d /n/z/x:-f /n.b:-f /n\377:-f ");
}

TEST(all_that_a_removed_folder_held_is_removed) {
    given("rm -r d top");
    expect("/d:d- /d/f:f- /d/sub:d- /d/sub/g:f- /top:f- ");
}

TEST(a_folder_that_was_made_again_hides_the_old_one) {
    given("cp -p d/f saved; rm -r d; mkdir -p d/sub; mv saved d/f; touch d/new");
    expect("/d/new:-f /d/sub/g:f- ");
}

TEST(a_renamed_folder_takes_its_files_along) {
    given("mv d x");
    assert_true(getxattr("../upper/x", "trusted.overlay.redirect", NULL, 0) > 0);
    expect("/d:d- /d/f:f- /d/sub:d- /d/sub/g:f- /x:-d /x/f:-f /x/sub:-d /x/sub/g:-f ");
}

TEST(a_folder_renamed_over_another_is_compared_with_it) {
    given("rm -r e; mv d e");
    expect("/d:d- /d/f:f- /d/sub:d- /d/sub/g:f- /e/f:ff /e/sub:-d /e/sub/g:-f ");
}

TEST(a_change_of_type_lists_what_came_and_went_with_it) {
    given("rm -r e keep top link; touch e link; ln -s d keep; mkdir top; touch top/x");
    expect("/e:df /e/f:f- /keep:dl /keep/h:f- /link:lf /top:fd /top/x:-f ");
}

TEST(mode_owner_time_target_and_attributes_count) {
    given("chmod 700 d; chown 5 d/f; chgrp 5 e/f; touch top; ln -sf pot link");
    assert_int_equal(setxattr("keep/h", "trusted.note", "x", 1, 0), 0);
    expect("/d:dd /d/f:ff /e/f:ff /keep/h:ff /link:ll /top:ff ");
}

TEST(an_edit_that_keeps_size_and_time_shows) {
    given("printf x | dd of=large bs=1 seek=299999 conv=notrunc status=none; touch -d @1000 large");
    expect("/large:ff ");
    assert_int_equal(difference_at("/large").now.size, 300000);
}

TEST(a_fingerprint_changes_with_the_file_alone) {
    given("mkdir n; echo a >n/x; touch -d @1000 n/x");
    uint64_t folder = difference_at("/n").fingerprint;
    uint64_t file = difference_at("/n/x").fingerprint;
    run("merged", "touch n/y; cat n/x >/dev/null");
    assert_int_equal(difference_at("/n").fingerprint, folder);
    assert_int_equal(difference_at("/n/x").fingerprint, file);

    run("merged", "was=$(stat -c %z n/x); while [ \"$(stat -c %z n/x)\" = \"$was\" ]; do "
                  "echo b >n/x; touch -d @1000 n/x; done; chmod 700 n");
    assert_int_not_equal(difference_at("/n").fingerprint, folder);
    assert_int_not_equal(difference_at("/n/x").fingerprint, file);
}

TEST(a_walk_can_go_on_from_a_path_that_is_not_there) {
    given("touch d/a d/z keep/z z");
    AUTO(walk_free) struct walk *walk = walk_new(&layers, MIB);
    expect_after(walk, "/d/m/n/o", "/d/z:-f /keep/z:-f /z:-f ");
    expect_after(walk, "/e/a", "/keep/z:-f /z:-f ");
    expect_after(walk, "/zz", "");
}

static void expect_cut_at(const char *name, size_t depth) {
    AUTO(buffer_clear) struct buffer path = BUFFER_WITH_LIMIT(MIB);
    for (size_t i = 1; i <= depth + 20; i++) {
        assert_int_equal(mkdir(name, 0755), 0);
        assert_int_equal(chdir(name), 0);
        if (i <= depth)
            buffer_append_format(&path, "/%s", name);
    }

    AUTO(walk_free) struct walk *walk = walk_new(&layers, MIB);
    AUTO_FREE char *listed = list_after(walk, "");
    AUTO_FREE char *end = text_format(" %s:-d! /z:-f ", buffer_text(&path));
    assert_non_null(strstr(listed, end));
    expect_after(walk, buffer_text(&path), "/z:-f ");
}

TEST(a_folder_that_is_too_deep_is_marked_and_not_entered) {
    given("touch z");
    expect_cut_at("n", WALK_DEPTH_MAX);
}

TEST(so_is_one_whose_path_is_too_long) {
    given("touch z");
    AUTO_FREE char *name = text_format("%0*d", NAME_MAX, 0);
    expect_cut_at(name, WIRE_DIFF_PATH_MAX / (NAME_MAX + 1));
}

#define MANY 3000
#define MAKE_MANY "mkdir n; cd n; seq 3000 | xargs touch"

TEST(a_folder_of_any_size_is_listed_within_the_allowance) {
    given(MAKE_MANY);
    AUTO_CLOSE int folder = directory_open(layers.merged, "n", NULL);
    struct listing listing = {.folders = {folder, folder}, .allowance = 8 * KIB};
    char last[NAME_MAX + 1] = "";
    size_t count = 0;

    for (const char *name = ""; name;) {
        int ready = listing_next(&listing, last, &name, NULL);
        assert_in_range(ready, 0, 1);
        assert_true(listing.cost <= listing.allowance);
        if (ready && name) {
            assert_true(strcmp(last, name) < 0);
            text_copy(last, sizeof last, name);
            count++;
        }
    }
    listing_clear(&listing);
    assert_int_equal(count, MANY);
}

TEST(stepping_back_for_each_page_does_not_read_the_folder_again) {
    given(MAKE_MANY);
    AUTO(walk_free) struct walk *walk = walk_new(&layers, MIB);
    char cursor[WIRE_DIFF_PATH_MAX + 1] = "";
    size_t pages = 0;
    size_t steps = 0;

    for (bool more = true; more; pages++) {
        struct wire_difference each;
        assert_int_equal(walk_seek(walk, cursor, NULL), 0);
        assert_true(next(walk, &each, &steps));
        assert_true(path_compare(cursor, each.path) < 0);
        text_copy(cursor, sizeof cursor, each.path);
        more = next(walk, &each, &steps);
    }
    assert_int_equal(pages, MANY + 1);
    assert_in_range(steps, MANY, 3 * MANY);
}

static char own_name[] = "first";

static void add_own_name(const struct buffer *old, struct buffer *target) {
    buffer_append(target, old->data, old->length);
    buffer_append_format(target, "%s\n", own_name);
}

/* Fixtures last, so this comes after the other tests. */
TEST(the_agents_own_files_show_only_once_they_are_altered) {
    static const struct fixture_file files[] = {{"/link", add_own_name, .varying = own_name},
                                                {"/made", add_own_name, .varying = own_name}};
    given("umask 022; mkdir -p m/point; echo first >>top; echo first >made");
    AUTO_CLOSE int root = directory_open(AT_FDCWD, "/", NULL);
    assert_int_equal(chroot("."), 0);
    fixtures_add_folder("/m/point", 0755);
    fixtures_add_file(&files[0]);
    fixtures_add_file(&files[1]);
    assert_int_equal(fchdir(root), 0);
    assert_int_equal(chroot("."), 0);
    expect("");

    run("merged", "touch m/x; chmod 700 m/point; echo mine >>top; chown 5 made");
    expect("/m/point:dd /m/x:-f /made:ff /top:ff ");

    uint64_t fingerprint = difference_at("/top").fingerprint;
    text_copy(own_name, sizeof own_name, "other");
    run("merged", "sed -i s/first/other/ top");
    assert_int_equal(difference_at("/top").fingerprint, fingerprint);
    run("merged", "echo more >>top");
    assert_int_not_equal(difference_at("/top").fingerprint, fingerprint);
}

#define OVERLAY_TEST(name) cmocka_unit_test_teardown(name, unmount)

int main(void) {
    const struct CMUnitTest tests[] = {
        OVERLAY_TEST(copying_up_is_no_change),
        OVERLAY_TEST(a_folder_is_followed_by_all_that_it_holds),
        OVERLAY_TEST(all_that_a_removed_folder_held_is_removed),
        OVERLAY_TEST(a_folder_that_was_made_again_hides_the_old_one),
        OVERLAY_TEST(a_renamed_folder_takes_its_files_along),
        OVERLAY_TEST(a_folder_renamed_over_another_is_compared_with_it),
        OVERLAY_TEST(a_change_of_type_lists_what_came_and_went_with_it),
        OVERLAY_TEST(mode_owner_time_target_and_attributes_count),
        OVERLAY_TEST(an_edit_that_keeps_size_and_time_shows),
        OVERLAY_TEST(a_fingerprint_changes_with_the_file_alone),
        OVERLAY_TEST(a_walk_can_go_on_from_a_path_that_is_not_there),
        OVERLAY_TEST(a_folder_that_is_too_deep_is_marked_and_not_entered),
        OVERLAY_TEST(so_is_one_whose_path_is_too_long),
        OVERLAY_TEST(a_folder_of_any_size_is_listed_within_the_allowance),
        OVERLAY_TEST(stepping_back_for_each_page_does_not_read_the_folder_again),
        OVERLAY_TEST(the_agents_own_files_show_only_once_they_are_altered),
    };
    if (!mkdtemp(top))
        return EXIT_FAILURE;
    umask(022);
    may_mount = unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;

    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(top);
    return failures;
}
