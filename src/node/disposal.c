#include "node/disposal.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/thread.h"

/* With more than this under way, callers do the work themselves. */
#define UNDER_WAY_MAX 8

/* Beyond the reserve. With less, other work could fail for want of what is still being freed. */
#define AMPLE_ROOM (4096 * MIB)

#define PATIENCE (10 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static unsigned under_way;

/* What cannot be held is freed as it is removed. */
static void hold_tree(struct disposal *disposal, int directory, const char *path) {
    AUTO_CLOSE int fd = file_open(directory, path, O_PATH | O_NOFOLLOW, NULL);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || disposal->count == DISPOSAL_FILES_MAX)
        return;

    AUTO(text_list_clear) struct text_list names = {0};
    if (S_ISDIR(status.st_mode))
        directory_list(fd, ".", &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        hold_tree(disposal, fd, names.items[i]);
    if (status.st_blocks > 0 && disposal->count < DISPOSAL_FILES_MAX)
        disposal->files[disposal->count++] = TAKE_FD(fd);
}

int disposal_remove(struct disposal *disposal, const struct node *node, int directory,
                    const char *path, struct error *error) {
    struct disk_room room;
    if (room_measure_disk(node, &room, NULL) >= 0 && room.available >= room.reserve + AMPLE_ROOM)
        hold_tree(disposal, directory, path);
    return file_remove_tree(directory, path, error);
}

static void close_all(struct disposal *disposal) {
    while (disposal->count > 0)
        close_fd(&disposal->files[--disposal->count]);
}

static void *dispose(void *argument) {
    close_all(argument);
    free(argument);

    LOCK_SCOPE(&lock);
    under_way--;
    pthread_cond_broadcast(&ended);
    return NULL;
}

static bool hand_over(const struct disposal *disposal) {
    LOCK_SCOPE(&lock);
    AUTO_FREE struct disposal *copy = NEW(struct disposal);
    *copy = *disposal;
    if (under_way == UNDER_WAY_MAX || thread_start(dispose, copy, NULL, NULL) < 0)
        return false;
    TAKE_POINTER(copy);
    under_way++;
    return true;
}

void disposal_finish(struct disposal *disposal) {
    if (disposal->count > 0 && hand_over(disposal))
        disposal->count = 0;
    close_all(disposal);
}

bool disposals_await(void) {
    struct deadline deadline = deadline_in(PATIENCE);
    LOCK_SCOPE(&lock);
    bool any = under_way > 0;
    while (under_way > 0 && condition_wait(&ended, &lock, deadline))
        continue;
    return any;
}
