#include "builder/trees.h"

static int try_copy(int input, struct wire_build job, struct error *error) {
    AUTO_CLOSE int owned = input;
    job.mode = BUILD_OWN_MODE;
    return copy_in(owned, &job, &(struct owner){getuid(), getgid()}, "../outside", error);
}

static int copy_sources(const char *words, const char *destination, struct error *error) {
    return try_copy(tar_of(words, NULL, NULL), (struct wire_build){.path = destination}, error);
}

TEST(a_file_becomes_the_destination_unless_that_is_a_folder) {
    APPLY("folder/ link>/folder old=0");
    MUST(copy_sources("a=1", "/new/name", &error));
    MUST(copy_sources("a=2", "/slash/", &error));
    MUST(copy_sources("a=3", "/link", &error));
    MUST(copy_sources("a=4", "/old", &error));
    assert_tree(".", "folder/ folder/a=3 link>/folder new/ new/name=1 old=4 slash/ slash/a=2");
}

TEST(a_folders_content_is_merged_even_through_links) {
    APPLY("usr/bin/old=0 bin>usr/bin");
    MUST(copy_sources("src/ src/bin/ src/bin/new=1 src/link>x other/ other/b=2 c=3", "/", &error));
    assert_tree(".", "b=2 bin>usr/bin c=3 link>x usr/ usr/bin/ usr/bin/new=1 usr/bin/old=0");
}

TEST(a_mode_is_given_to_all_that_is_copied_but_not_to_a_folder_that_was_there) {
    APPLY("old/");
    static const char *const destinations[] = {"/old", "/above/new"};
    for (size_t i = 0; i < ARRAY_SIZE(destinations); i++) {
        AUTO_CLOSE int tar = tar_of("src/ src/a=1", NULL, NULL);
        struct wire_build job = {.path = destinations[i], .mode = 0710};
        MUST(copy_in(tar, &job, &(struct owner){getuid(), getgid()}, "../outside", &error));
    }

    assert_int_equal(status_of("old").st_mode, S_IFDIR | 0755);
    assert_int_equal(status_of("old/a").st_mode, S_IFREG | 0710);
    assert_int_equal(status_of("above").st_mode, S_IFDIR | 0755);
    assert_int_equal(status_of("above/new").st_mode, S_IFDIR | 0710);
}

TEST(hard_links_among_the_sources_are_kept) {
    MUST(copy_sources("a=1 src/ src/b&a c&src/b", "/to/", &error));
    assert_int_equal(status_of("to/a").st_nlink, 3);
}

static int copy_within(const char *words, const char *within, const char *destination,
                       struct error *error) {
    struct wire_build job = {.path = destination, .arguments = {&within, 1}};
    return try_copy(tar_of(words, "gzip", NULL), job, error);
}

TEST(one_path_in_an_archive_can_be_the_source) {
    MUST(copy_within("a/b/file=1", "a/b/file", "/renamed", &error));
    MUST(copy_within("a/b/file=2", "./a/b/file", "/into/", &error));
    MUST(copy_within("a/b/ a/b/c/ a/b/c/d=3 a/bb=0 other=0", "a/b/", "/folder", &error));
    MUST(copy_within("a/x=4 a/y/z=5", "a", "/matches", &error));
    MUST(copy_within("./ p=6 q/ q/r=7", ".", "/all", &error));
    assert_tree(".",
                "all/ all/p=6 all/q/ all/q/r=7 folder/ folder/c/ folder/c/d=3 into/ into/file=2 "
                "matches/ matches/x=4 matches/y/ matches/y/z=5 renamed=1");

    MUST(copy_within("a/b/c=1 a/b/d&a/b/c", "a/b", "/linked", &error));
    assert_int_equal(status_of("linked/c").st_nlink, 2);
    MUST_FAIL(copy_within("c=1 a/d&c", "a", "/to", &error), ERROR_INVALID,
              "a/d is a hard link out of a");
    MUST_FAIL(copy_within("ab=1", "a", "/to", &error), ERROR_NOT_FOUND, "the archive has no a");
}

TEST(what_cannot_be_copied_says_why) {
    APPLY("to/name/ file=0");
    MUST_FAIL(copy_sources("a=1 b=2", "/one", &error), ERROR_INVALID,
              "there are several sources, so the destination must end with '/'");
    MUST_FAIL(copy_sources("name=1", "/to", &error), ERROR_INVALID,
              "a file cannot replace the folder /to/name");
    MUST_FAIL(copy_sources("src/", "/file", &error), ERROR_INVALID, "/file is not a folder");

    struct wire_build nameless = {.path = "/to", .is_file = true, .name = ""};
    MUST_FAIL(try_copy(tar_of("", NULL, NULL), nameless, &error), ERROR_INVALID,
              "the destination /to is a folder; add the file's name to it");
}

TEST(a_source_is_unpacked_only_if_it_is_a_tar) {
    static const char *const filters[] = {NULL, "gzip", "bzip2", "xz", "zstd"};
    for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
        AUTO_FREE char *path = text_format("/to%zu", i);
        struct wire_build job = {.path = path, .is_file = true, .name = "", .unpacks = true};
        MUST(try_copy(tar_of("./ ./a/b=1 ../../c=2", filters[i], NULL), job, &error));
        assert_tree(path + 1, "a/ a/b=1 c=2");
    }

    struct wire_build job = {.path = "/plain/", .unpacks = true};
    MUST(try_copy(tar_of("fake.tar.gz=text empty=", NULL, NULL), job, &error));
    assert_tree("plain", "empty= fake.tar.gz=text");
}

int run_copy_tests(void) {
    const struct CMUnitTest tests[] = {
        ROOT_TEST(a_file_becomes_the_destination_unless_that_is_a_folder),
        ROOT_TEST(a_folders_content_is_merged_even_through_links),
        ROOT_TEST(a_mode_is_given_to_all_that_is_copied_but_not_to_a_folder_that_was_there),
        ROOT_TEST(hard_links_among_the_sources_are_kept),
        ROOT_TEST(one_path_in_an_archive_can_be_the_source),
        ROOT_TEST(what_cannot_be_copied_says_why),
        ROOT_TEST(a_source_is_unpacked_only_if_it_is_a_tar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
