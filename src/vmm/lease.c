#include "vmm/lease.h"

#include <pthread.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

#define BOOT_ID_SIZE 40
#define READ_ATTEMPTS 16

/* Keepers outlive an upgrade, so this layout never changes. */
struct record {
    int64_t deadline;
    uint64_t check; /* a read that overlaps a write may get a part of each */
    char boot_id[BOOT_ID_SIZE];
};

struct lease {
    int fd;
    pthread_mutex_t lock; /* guards the record, and writes to the file */
    struct record record;
};

static uint64_t check_of(int64_t deadline) {
    return ~(uint64_t)deadline * 0x9e3779b97f4a7c15U;
}

static bool read_record(int fd, struct record *ret_record) {
    for (int i = 0; i < READ_ATTEMPTS; i++) {
        ssize_t size = pread(fd, ret_record, sizeof *ret_record, 0);
        if (size == 0) {
            *ret_record = (struct record){.deadline = LEASE_ENDLESS};
            return true;
        }
        if (size == sizeof *ret_record && ret_record->check == check_of(ret_record->deadline))
            return true;
    }
    return false;
}

bool lease_read(int fd, int64_t *ret_deadline) {
    struct record record;
    if (!read_record(fd, &record))
        return false;
    *ret_deadline = record.deadline;
    return true;
}

int64_t lease_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int lease_open(const char *data_directory, struct lease **ret_lease, struct error *error) {
    AUTO(buffer_clear) struct buffer boot_id = BUFFER_WITH_LIMIT(64);
    TRY(file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot_id, error));
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, data_directory, 0700, error));
    int fd = TRY(file_open(folder, LEASE_FILE, O_RDWR | O_CREAT, error));

    AUTO(lease_free) struct lease *lease = NEW(struct lease);
    *lease = (struct lease){.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER};
    text_copy(lease->record.boot_id, BOOT_ID_SIZE, buffer_text(&boot_id));

    struct record found;
    bool kept =
        read_record(fd, &found) && memcmp(found.boot_id, lease->record.boot_id, BOOT_ID_SIZE) == 0;
    TRY(lease_extend(lease, kept ? found.deadline : LEASE_ENDLESS, error));
    *ret_lease = TAKE_POINTER(lease);
    return 0;
}

void lease_free(struct lease *lease) {
    if (lease)
        close_fd(&lease->fd);
    free(lease);
}

int lease_extend(struct lease *lease, int64_t deadline, struct error *error) {
    LOCK_SCOPE(&lease->lock);
    struct record record = lease->record;
    record.deadline = deadline;
    record.check = check_of(deadline);

    /* If keepers cannot be told, the earlier of the two is what can be relied on. */
    lease->record.deadline = MIN(lease->record.deadline, deadline);
    TRY(error_wrap(file_write_at(lease->fd, &record, sizeof record, 0, error), error,
                   "writing the lease"));
    lease->record = record;
    return 0;
}

void lease_lapse(struct lease *lease) {
    lease_extend(lease, 0, NULL);
}

bool lease_is_held(struct lease *lease) {
    LOCK_SCOPE(&lease->lock);
    return lease_now() < lease->record.deadline;
}

int lease_waive(const char *data_directory, struct error *error) {
    AUTO(lease_free) struct lease *lease = NULL;
    TRY(lease_open(data_directory, &lease, error));
    return lease_extend(lease, LEASE_ENDLESS, error);
}

int lease_refuse(struct error *error) {
    return error_set(error, ERROR_UNAVAILABLE,
                     "this node's lease has lapsed, so its VMs may not run until it reaches the "
                     "cluster's database again");
}

int lease_require(const char *path, struct error *error) {
    if (!path)
        return 0;
    AUTO_CLOSE int fd = TRY(file_open(AT_FDCWD, path, O_RDONLY, error));
    int64_t deadline = 0;
    return lease_read(fd, &deadline) && lease_now() < deadline ? 0 : lease_refuse(error);
}
