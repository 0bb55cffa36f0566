#include "builder/trees.h"

#include <sys/mman.h>

#include "core/scratch.h"

int root_enter(void **state) {
    umask(022);
    bool made = scratch_make(state) == 0 && chdir(*state) == 0 && mkdir("outside", 0755) == 0 &&
                mkdir("root", 0755) == 0;
    return made ? chdir("root") : -1;
}

int root_leave(void **state) {
    return chdir("/") < 0 ? -1 : scratch_remove(state);
}

static void write_word(struct archive *tar, char *word, void (*adjust)(struct archive_entry *)) {
    char *mark = word + strcspn(word, "=>&");
    char kind = TAKE(*mark, '\0');
    const char *value = kind ? mark + 1 : "";

    AUTO(archive_entry_free) struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, word);
    archive_entry_set_uid(entry, getuid());
    archive_entry_set_gid(entry, getgid());
    archive_entry_set_mode(entry,
                           !kind ? AE_IFDIR | 0755 : (kind == '>' ? AE_IFLNK : AE_IFREG) | 0644);
    if (kind == '=')
        archive_entry_set_size(entry, (int64_t)strlen(value));
    if (kind == '>')
        archive_entry_copy_symlink(entry, value);
    if (kind == '&')
        archive_entry_copy_hardlink(entry, value);
    if (adjust)
        adjust(entry);

    assert_true(archive_write_header(tar, entry) >= ARCHIVE_WARN);
    if (kind == '=' && *value)
        assert_true(archive_write_data(tar, value, strlen(value)) > 0);
}

int tar_of(const char *words, const char *filter, void (*adjust)(struct archive_entry *)) {
    int fd = memfd_create("tar", MFD_CLOEXEC);
    struct archive *tar = archive_write_new();
    archive_write_set_format_pax_restricted(tar);
    if (filter)
        assert_int_equal(archive_write_add_filter_by_name(tar, filter), ARCHIVE_OK);
    assert_int_equal(archive_write_open_fd(tar, fd), ARCHIVE_OK);

    AUTO_FREE char *copy = text_duplicate(words);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        if (*word)
            write_word(tar, word, adjust);
    assert_int_equal(archive_write_free(tar), ARCHIVE_OK);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    return fd;
}

int try_layer(const char *words, struct error *error) {
    AUTO_CLOSE int tar = tar_of(words, NULL, NULL);
    return layer_apply(tar, "same", "same", NULL, error);
}

static int add_word(void *words, struct archive_entry *entry, struct content content,
                    struct error *error) {
    const char *name = text_after(archive_entry_pathname(entry), "./");
    char text[128] = "";
    if (!name)
        return 0;
    if (content.fd >= 0 && read(content.fd, text, sizeof text - 1) < 0)
        return error_system(error, "cannot read %s", name);

    if (archive_entry_filetype(entry) == AE_IFDIR)
        text_list_add_format(words, "%s/", name);
    else if (archive_entry_symlink(entry))
        text_list_add_format(words, "%s>%s", name, archive_entry_symlink(entry));
    else
        text_list_add_format(words, "%s=%s", name, text);
    return 0;
}

static int compare_words(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void assert_tree(const char *folder, const char *words) {
    AUTO(text_list_clear) struct text_list found = {0};
    MUST(entries_walk(folder, ".", add_word, &found, &error));
    if (found.count > 0)
        qsort(found.items, found.count, sizeof *found.items, compare_words);

    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(MIB);
    for (size_t i = 0; i < found.count; i++)
        buffer_append_format(&text, "%s%s", i > 0 ? " " : "", found.items[i]);
    assert_string_equal(buffer_text(&text), words);
}

struct stat status_of(const char *path) {
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status;
}
