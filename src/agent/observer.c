#include "agent/observer.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/budget.h"
#include "agent/folders.h"
#include "agent/loop.h"
#include "base/draft.h"
#include "base/memory.h"
#include "base/text.h"

#define SLICE 10 /* milliseconds of reading, for all observers together */
#define ROOT_GONE (IN_DELETE_SELF | IN_MOVE_SELF | IN_UNMOUNT)
#define WANTED (IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_EXCL_UNLINK)

struct observer {
    char *root;
    ino_t root_inode;
    bool recursive;
    const struct observer_hooks *hooks;
    void *owner;

    struct watch inotify;
    struct folders folders;
    DIR *listing;          /* of the current folder */
    uint32_t draft_cookie; /* of the latest rename of a draft */
    bool recovering;
    bool is_waiting;
    TAILQ_ENTRY(observer) waiting_entry;
};

static const struct {
    uint32_t mask;
    enum file_event_kind kind;
} kinds[] = {
    {IN_CREATE | IN_MOVED_TO, FILE_CREATED},
    {IN_MODIFY, FILE_MODIFIED},
    {IN_DELETE | IN_DELETE_SELF | IN_UNMOUNT, FILE_REMOVED},
    {IN_MOVED_FROM | IN_MOVE_SELF, FILE_RENAMED},
    {IN_ATTRIB, FILE_CHMOD},
};

/* Those that have folders to read take turns. */
static TAILQ_HEAD(, observer) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static void give_turn(void *unused);
static struct timer turn_timer = {.on_due = give_turn};

static void set_waiting(struct observer *observer, bool is_waiting) {
    if (TAKE(observer->is_waiting, is_waiting))
        TAILQ_REMOVE(&waiting, observer, waiting_entry);
    if (is_waiting)
        TAILQ_INSERT_TAIL(&waiting, observer, waiting_entry);
}

static void ask_for_turn(struct observer *observer) {
    set_waiting(observer, true);
    if (!turn_timer.started)
        timer_start(&turn_timer, 2); /* with less it could be due at once, and starve the loop */
}

static void add_folder(struct observer *observer, struct folder *parent, const char *name,
                       bool is_new) {
    while (parent && folders_count() >= budget()->watched_folders)
        if (!observer->hooks->make_room(observer->owner)) {
            observer->hooks->on_end(observer->owner, WATCHER_TOO_LARGE);
            return;
        }
    folders_add(&observer->folders, parent, name, is_new);
    ask_for_turn(observer);
}

static void lose_root(struct observer *observer) {
    folders_remove(&observer->folders, observer->folders.root);
    observer->hooks->on_end(observer->owner, WATCHER_ROOT_GONE);
}

/* Returns false for a path that is left alone. */
static bool report(struct observer *observer, const struct folder *folder, const char *name,
                   bool is_folder, enum file_event_kind kind, bool is_news) {
    const struct observer_hooks *hooks = observer->hooks;
    AUTO_FREE char *path = folder_path(folder, name);
    if (text_after(name, DRAFT_PREFIX) ||
        (*path && hooks->ignores && hooks->ignores(observer->owner, path)))
        return false;
    if (strlen(path) > WIRE_WATCHED_PATH_MAX) {
        hooks->on_loss(observer->owner);
        return false;
    }

    if (is_news)
        hooks->on_event(observer->owner, kind, path, is_folder);
    return true;
}

static void handle_event(struct observer *observer, const struct inotify_event *event) {
    struct folders *folders = &observer->folders;
    if ((event->mask & IN_Q_OVERFLOW) && folders->root) {
        folders_remove(folders, folders->root);
        add_folder(observer, NULL, "", false);
        observer->recovering = true;
        observer->hooks->on_loss(observer->owner);
        return;
    }

    size_t row = 0;
    while (row < ARRAY_SIZE(kinds) && !(event->mask & kinds[row].mask))
        row++;

    /* What happens to a folder itself is also told to its parent. */
    struct folder *folder = folders_find_watch(folders, event->wd);
    const char *name = event->len > 0 ? event->name : "";
    if (!folder || row == ARRAY_SIZE(kinds) || (!*name && folder->parent))
        return;

    enum file_event_kind kind = kinds[row].kind;
    bool is_folder = !*name || (event->mask & IN_ISDIR);
    if ((event->mask & IN_MOVED_FROM) && text_after(name, DRAFT_PREFIX))
        observer->draft_cookie = event->cookie;
    if (!report(observer, folder, name, is_folder, kind, true))
        return;
    if ((event->mask & IN_MOVED_TO) && event->cookie == observer->draft_cookie && !is_folder)
        report(observer, folder, name, false, FILE_MODIFIED, true);

    if (event->mask & ROOT_GONE) {
        lose_root(observer);
    } else if (*name && is_folder && observer->recursive && kind != FILE_CHMOD &&
               kind != FILE_MODIFIED) {
        folders_remove(folders, folders_find(folders, folder, name));
        if (kind == FILE_CREATED)
            add_folder(observer, folder, name, true);
    }
}

/* False if there were none. */
static bool read_events(struct observer *observer) {
    _Alignas(struct inotify_event) char bytes[4 * KIB];
    ssize_t length = read(observer->inotify.fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
        handle_event(observer, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return length > 0;
}

static void on_readable(void *owner) {
    read_events(owner);
}

static int open_without_links(int directory, const char *path, uint64_t resolve) {
    struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                           .resolve = resolve | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

/* The root is not kept open, or the kernel would never say that it was removed. */
static int open_folder(const struct observer *observer, const struct folder *folder) {
    AUTO_CLOSE int root = open_without_links(AT_FDCWD, observer->root, 0);
    if (root < 0 || !folder->parent)
        return TAKE_FD(root);
    AUTO_FREE char *path = folder_path(folder, "");
    return open_without_links(root, path, RESOLVE_NO_XDEV);
}

static void give_up_folder(struct observer *observer, struct folder *folder) {
    /* Its parent has an event for what has gone or been replaced. */
    bool is_gone = errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EXDEV;
    if (!is_gone)
        observer->hooks->on_end(observer->owner, WATCHER_TOO_LARGE);
    else if (!folder->parent)
        lose_root(observer);
    else
        folders_remove(&observer->folders, folder);
}

static void enter_folder(struct observer *observer, struct folder *folder) {
    struct folders *folders = &observer->folders;
    AUTO_CLOSE int fd = open_folder(observer, folder);
    if (fd < 0) {
        give_up_folder(observer, folder);
        return;
    }

    AUTO_FREE char *link = text_format("/proc/self/fd/%d", fd);
    uint32_t mask = WANTED | (folder->parent ? 0 : ROOT_GONE);
    int watch = inotify_add_watch(observer->inotify.fd, link, mask | IN_MASK_ADD);

    /* It has been moved here, and the event for that has yet to be read. */
    struct folder *former = folders_find_watch(folders, watch);
    if (former) {
        bool is_loop = folder_is_within(folder, former);
        folders_remove(folders, is_loop ? folder : former);
        if (is_loop)
            return;
        watch = inotify_add_watch(observer->inotify.fd, link, mask);
    }
    if (watch < 0) {
        give_up_folder(observer, folder);
        return;
    }

    struct stat status;
    if (!folder->parent && fstat(fd, &status) == 0)
        observer->root_inode = status.st_ino;
    folders_set_watch(folders, folder, watch);
    if (observer->recursive && (observer->listing = fdopendir(fd)))
        TAKE_FD(fd);
}

static bool is_subfolder(DIR *listing, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    int folder = dirfd(listing);
    return folder >= 0 && fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

static void read_entry(struct observer *observer) {
    struct folder *folder = observer->folders.current;
    const struct dirent *entry = folder ? readdir(observer->listing) : NULL;
    if (!entry) {
        closedir(TAKE_POINTER(observer->listing));
        return;
    }

    const char *name = entry->d_name;
    bool is_folder = is_subfolder(observer->listing, entry);
    if (text_equal(name, ".") || text_equal(name, "..") || (!is_folder && !folder->is_new) ||
        folders_find(&observer->folders, folder, name))
        return;
    if (report(observer, folder, name, is_folder, FILE_CREATED, folder->is_new) && is_folder)
        add_folder(observer, folder, name, folder->is_new);
}

/* True if none is left. */
static bool read_folders(struct observer *observer, struct deadline deadline) {
    do {
        if (observer->listing) {
            read_entry(observer);
        } else if (folders_take_next(&observer->folders)) {
            enter_folder(observer, observer->folders.current);
        } else {
            set_waiting(observer, false);
            if (TAKE(observer->recovering, false))
                observer->hooks->on_loss(observer->owner);
            return true;
        }
    } while (!deadline_passed(deadline));

    ask_for_turn(observer);
    return false;
}

static void give_turn(void *unused __attribute__((unused))) {
    struct deadline deadline = deadline_in(SLICE);
    while (!TAILQ_EMPTY(&waiting) && read_folders(TAILQ_FIRST(&waiting), deadline))
        continue;

    timer_stop(&turn_timer);
    if (!TAILQ_EMPTY(&waiting))
        ask_for_turn(TAILQ_FIRST(&waiting));
}

/* The kernel is silent about a removed folder while some process is still in it, and about the
 * renaming of one further up. */
static void check_root(struct observer *observer) {
    struct stat status;
    if (observer->folders.root &&
        (lstat(observer->root, &status) < 0 || status.st_ino != observer->root_inode)) {
        observer->hooks->on_event(observer->owner, FILE_REMOVED, "", true);
        lose_root(observer);
    }
}

bool observer_catch_up(struct observer *observer, struct deadline deadline) {
    while (read_folders(observer, deadline)) {
        if (!read_events(observer)) {
            check_root(observer);
            return true;
        }
        if (deadline_passed(deadline))
            break;
    }
    return false;
}

int observer_new(const char *root, enum observer_scope scope, const struct observer_hooks *hooks,
                 void *owner, struct observer **ret_observer, struct error *error) {
    AUTO(observer_free) struct observer *observer = NEW(struct observer);
    *observer = (struct observer){
        .root = text_duplicate(root),
        .recursive = scope != OBSERVE_FOLDER,
        .hooks = hooks,
        .owner = owner,
        .inotify = {inotify_init1(IN_NONBLOCK | IN_CLOEXEC), on_readable, observer},
    };
    if (observer->inotify.fd < 0)
        return error_system(error, "cannot get an inotify instance");
    TRY(watch_start(&observer->inotify, EPOLLIN, error));

    folders_init(&observer->folders, observer->inotify.fd);
    add_folder(observer, NULL, "", scope == OBSERVE_NEW_TREE);
    *ret_observer = TAKE_POINTER(observer);
    return 0;
}

void observer_free(struct observer *observer) {
    if (!observer)
        return;
    set_waiting(observer, false);
    if (observer->listing)
        closedir(observer->listing);
    folders_remove(&observer->folders, observer->folders.root);
    watch_close(&observer->inotify);
    free(observer->root);
    free(observer);
}
