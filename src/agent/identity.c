#include "agent/identity.h"

#include <limits.h>

#include "agent/hosts.h"
#include "agent/image_file.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

static char current_hostname[HOST_NAME_MAX + 1];
static char current_machine_id[33];

/* In place, which needs no new block or inode and is far quicker than a rename. The workload is
 * frozen, so it sees no half-written file. */
static int overwrite(int fd, size_t old_size, const struct buffer *content, struct error *error) {
    TRY(file_write_at(fd, content->data, content->length, 0, error));
    if (content->length < old_size && ftruncate(fd, (off_t)content->length) < 0)
        return error_system(error, "cannot shorten the file");
    return 0;
}

static int write_line(const char *path, const char *text, struct error *error) {
    size_t size = 0;
    AUTO_CLOSE int fd = TRY(image_file_open(path, O_RDWR | O_CREAT, &size, error));

    AUTO(buffer_clear) struct buffer line = BUFFER_WITH_LIMIT(KIB);
    buffer_append_text(&line, text);
    buffer_append_text(&line, "\n");
    return overwrite(fd, size, &line, error);
}

static int write_hosts(const char *hostname, struct error *error) {
    size_t size = 0;
    AUTO_CLOSE int fd = TRY(image_file_open("/etc/hosts", O_RDWR | O_CREAT, &size, error));
    AUTO_FREE char *old = NEW_ARRAY(char, size);
    TRY(file_read_at(fd, old, size, 0, error));

    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(size + KIB);
    hosts_rewrite(old, size, hostname, &content);
    return overwrite(fd, size, &content, error);
}

int identity_set(const char *hostname, const char *machine_id, struct error *error) {
    if (text_equal(hostname, current_hostname) && text_equal(machine_id, current_machine_id))
        return 0;
    if (sethostname(hostname, strlen(hostname)) < 0)
        return error_system(error, "cannot set the hostname");
    text_copy(current_hostname, sizeof current_hostname, hostname);
    text_copy(current_machine_id, sizeof current_machine_id, machine_id);

    struct error failure;
    if (write_line("/etc/hostname", hostname, &failure) < 0)
        log_warning("/etc/hostname is out of date: %s", failure.message);
    if (write_line("/etc/machine-id", machine_id, &failure) < 0)
        log_warning("/etc/machine-id is out of date: %s", failure.message);
    if (write_hosts(hostname, &failure) < 0)
        log_warning("/etc/hosts is out of date: %s", failure.message);
    return 0;
}
