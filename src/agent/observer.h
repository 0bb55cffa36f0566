/* Tells its owner what happens in a folder, or in a whole tree, as inotify reports it.
 *
 * Theory of operation
 *
 * Inotify watches one folder at a time. So each folder that appears is queued, and later is first
 * watched and then read. Whatever it holds by then is reported as created: nothing that lasts is
 * missed, though a file can be reported twice. A folder that is renamed leaves the tree, and comes
 * back as a new one. If the kernel's queue overflows, the whole tree is read again.
 *
 * The file API writes to a draft and renames that. The draft is never reported, and the file is as
 * created and modified.
 *
 * Folders are read a few milliseconds at a time, and never while the workload is frozen. Links are
 * not followed and other mounts are not entered, since one of those could block the agent. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "wire/file_events.h"

/* Paths are relative to the root. No hook may free the observer that calls it. */
struct observer_hooks {
    void (*on_event)(void *owner, enum file_event_kind kind, const char *path, bool is_folder);

    /* Events were missed. After an overflow this comes again, once all is being watched. */
    void (*on_loss)(void *owner);

    /* After WATCHER_ROOT_GONE nothing more comes. After WATCHER_TOO_LARGE the folders that did not
     * fit go unwatched. */
    void (*on_end)(void *owner, enum watcher_end end);

    /* Whether to leave a path alone, with all that it holds. May be NULL. */
    bool (*ignores)(void *owner, const char *path);

    /* Asked when the guest's limit on folders is reached; true if it freed another observer. */
    bool (*make_room)(const void *owner);
};

enum observer_scope {
    OBSERVE_FOLDER,
    OBSERVE_TREE,
    OBSERVE_NEW_TREE, /* and report what it holds now as created */
};

struct observer;

/* `root` is from watched_root_find(). `hooks` must last. */
int observer_new(const char *root, enum observer_scope scope, const struct observer_hooks *hooks,
                 void *owner, struct observer **ret_observer, struct error *error);
void observer_free(struct observer *observer);
DEFINE_AUTO_POINTER(struct observer, observer_free)

/* Works until the deadline at most. True once all that has happened so far has been reported. */
bool observer_catch_up(struct observer *observer, struct deadline deadline);
