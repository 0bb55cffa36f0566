#include "agent/fixtures.h"

#include <sys/queue.h>

#include "agent/image_file.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

struct fixture {
    char *path;
    mode_t mode; /* with its type, as it is made */
    struct owner owner;
    const struct fixture_file *file; /* NULL for a folder */
    SLIST_ENTRY(fixture) entry;
};

static SLIST_HEAD(, fixture) fixtures = SLIST_HEAD_INITIALIZER(fixtures);

static const struct fixture *find(const char *path) {
    const struct fixture *each = SLIST_FIRST(&fixtures);
    while (each && !text_equal(each->path, path))
        each = SLIST_NEXT(each, entry);
    return each;
}

static void add(const char *path, mode_t mode, struct owner owner,
                const struct fixture_file *file) {
    if (find(path))
        return;
    struct fixture *fixture = NEW(struct fixture);
    *fixture =
        (struct fixture){.path = text_duplicate(path), .mode = mode, .owner = owner, .file = file};
    SLIST_INSERT_HEAD(&fixtures, fixture, entry);
}

void fixtures_add_folder(const char *path, mode_t mode) {
    AUTO_FREE char *real = realpath(path, NULL);
    for (; real && *real; mode = 0755) {
        add(real, S_IFDIR | mode, (struct owner){0}, NULL);
        *strrchr(real, '/') = '\0';
    }
}

void fixtures_add_folder_of(const char *path, struct owner owner) {
    AUTO_FREE char *real = realpath(path, NULL);
    add(real ?: path, S_IFDIR | 0755, owner, NULL);
}

void fixtures_add_file(const struct fixture_file *file) {
    AUTO_FREE char *real = realpath(file->path, NULL);
    add(real ?: file->path, S_IFREG | (file->mode ?: 0644), file->owner, file);
}

/* In place, which keeps links, needs no new block or inode, and is far quicker than a rename. The
 * workload is frozen or yet to start, so it sees no half-written file. */
int fixtures_write(const struct fixture_file *file, bool edited, struct error *error) {
    size_t size = 0;
    AUTO_CLOSE int fd = TRY(image_file_open(file->path, O_RDWR | O_CREAT, &size, error));
    if (file->mode && size == 0 && fchmod(fd, file->mode) < 0)
        return error_system(error, "cannot set the file's mode");

    AUTO(buffer_clear) struct buffer old = BUFFER_WITH_LIMIT(IMAGE_FILE_SIZE_MAX);
    if (edited)
        TRY(image_file_read(fd, size, &old, error));

    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(IMAGE_FILE_SIZE_MAX);
    file->compose(&old, &content);
    if (content.failed)
        return error_set(error, ERROR_TOO_LARGE, "the file would be too large");
    TRY(file_write_at(fd, content.data, content.length, 0, error));
    if (content.length < size && ftruncate(fd, (off_t)content.length) < 0)
        return error_system(error, "cannot shorten the file");
    return 0;
}

/* What is not a regular file reads as empty. */
static bool read_content(const struct specimen *specimen, struct buffer *target) {
    if (!S_ISREG(specimen->status.st_mode))
        return true;
    AUTO_CLOSE int fd = specimen_open(specimen);
    return image_file_read(fd, (size_t)specimen->status.st_size, target, NULL) >= 0;
}

static uint64_t fingerprint_without(const char *varying, const struct specimen *specimen,
                                    const struct buffer *content) {
    const struct stat *status = &specimen->status;
    const uint64_t access[] = {status->st_mode, status->st_uid, status->st_gid};
    uint64_t fingerprint = fingerprint_mix(FINGERPRINT_START, access, sizeof access);

    const char *rest = buffer_text(content);
    const char *end = rest + content->length;
    size_t length = strlen(varying);
    for (const char *found; length && (found = memmem(rest, (size_t)(end - rest), varying, length));
         rest = found + length)
        fingerprint = fingerprint_mix(fingerprint, rest, (size_t)(found - rest));
    return fingerprint_mix(fingerprint, rest, (size_t)(end - rest));
}

static bool explain_content(const struct fixture_file *file, const struct specimen *before,
                            const struct specimen *now, struct wire_difference *difference) {
    AUTO(buffer_clear) struct buffer old = BUFFER_WITH_LIMIT(IMAGE_FILE_SIZE_MAX);
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(IMAGE_FILE_SIZE_MAX);
    if (!read_content(before, &old) || !read_content(now, &content))
        return false;
    difference->fingerprint = fingerprint_without(file->varying, now, &content);

    AUTO(buffer_clear) struct buffer expected = BUFFER_WITH_LIMIT(IMAGE_FILE_SIZE_MAX);
    file->compose(&old, &expected);
    difference->before.size = expected.length;
    return content.length == expected.length &&
           memcmp(buffer_text(&content), buffer_text(&expected), content.length) == 0;
}

bool fixtures_explain(const struct specimen *before, const struct specimen *now,
                      struct wire_difference *difference) {
    const struct fixture *fixture = find(difference->path);
    mode_t type = now->status.st_mode & S_IFMT;
    if (!fixture || type != (fixture->mode & S_IFMT))
        return false;

    /* What the image has of the right type keeps its mode and owner. */
    bool is_made = (before->status.st_mode & S_IFMT) != type;
    if (!is_made && !fixture->file)
        return false;
    struct stat made = {
        .st_mode = fixture->mode, .st_uid = fixture->owner.uid, .st_gid = fixture->owner.gid};
    struct stat expected = is_made ? made : before->status;
    if (is_made)
        difference->before = (struct wire_file){difference->now.type, 0};

    if (fixture->file && !explain_content(fixture->file, before, now, difference))
        return false;
    return now->status.st_mode == expected.st_mode && now->status.st_uid == expected.st_uid &&
           now->status.st_gid == expected.st_gid;
}
