/* Putting sandboxes in a snapshot's state: a create from one, a fork's children, or a rollback.
 *
 * Each clone is loaded in drafts/ and left paused. One rename then makes it the sandbox's folder,
 * in exchange for what was there. Until then a failure changes nothing. Afterwards the file
 * "origin" names the operation, so that another attempt resumes that VM and does not run the guest
 * twice. */
#include <sys/file.h>

#include "base/memory.h"
#include "base/text.h"
#include "node/bases.h"
#include "node/manifest.h"
#include "node/residents.h"
#include "node/volume_drives.h"

#define ORIGIN_FILE "origin"
#define ORIGIN_TAIL_LENGTH 12

void source_close(struct source *source) {
    if (source->home.path)
        close_fd(&source->lock);
    home_clear(&source->home);
    free(TAKE_POINTER(source->shared));
}

int source_open(struct node *node, const struct snapshot_id *id, struct source *ret_source,
                struct error *error) {
    struct home *home = &ret_source->home;
    *ret_source = (struct source){.home = home_at(node, SNAPSHOTS_FOLDER, id->text), .lock = -1};
    ret_source->shared = text_format("%s/" SHARED_FOLDER, home->path);

    TRY(error_wrap(home_check_saved(node, home, &ret_source->machine, &ret_source->vmm, error),
                   error, "snapshot %s cannot be restored", id->text));
    ret_source->lock = TRY(directory_open(AT_FDCWD, home->path, error));
    return flock(ret_source->lock, LOCK_SH) < 0 ? error_system(error, "cannot lock %s", home->path)
                                                : 0;
}

int source_load(struct node *node, const struct source *source, const struct home *draft,
                struct vm **ret_vm, struct error *error) {
    TRY(room_require_disk(node, source->home.disk, error));
    TRY(home_make(draft, error));
    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, draft->path, error));
    struct machine machine = machine_on(node, source->vmm, &source->machine);
    TRY(machine_write(folder, &machine, FILE_VOLATILE, error));
    TRY(file_copy(AT_FDCWD, source->home.disk, AT_FDCWD, draft->disk, error));
    TRY(drives_copy_links(&source->home, draft, error));

    struct saved_vm saved = {source->home.saved, source->shared};
    return home_start_vm(node, draft, source->vmm, &machine, &saved, ret_vm, error);
}

bool node_came_from(struct node *node, const struct sandbox_id *id,
                    const struct operation_id *operation) {
    AUTO_FREE char *path = text_format(SANDBOXES_FOLDER "/%s/" ORIGIN_FILE, id->text);
    AUTO(buffer_clear) struct buffer origin = BUFFER_WITH_LIMIT(ID_TEXT_SIZE);
    return file_read(node->folder, path, &origin, NULL) >= 0 &&
           text_equal(buffer_text(&origin), operation->text);
}

struct job {
    struct node *node;
    const struct cloning *cloning;
    const struct sandbox_id *like;
    struct source source;
};

static void job_clear(struct job *job) {
    source_close(&job->source);
}
DEFINE_AUTO_VALUE(struct job, job_clear)

static int replace(const struct job *job, const struct sandbox_id *id, const struct home *home,
                   const struct home *draft, struct error *error) {
    struct node *node = job->node;
    const char *origin = job->cloning->operation.text;
    AUTO(vm_free) struct vm *vm = NULL;
    TRY(source_load(node, &job->source, draft, &vm, error));

    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, draft->path, error));
    TRY(file_replace(folder, ORIGIN_FILE, origin, strlen(origin), 0600, FILE_VOLATILE, error));
    TRY(folder_flush(draft->path, error));

    resident_leave(node->residents, id);
    TRY(home_publish(node, draft, home, error));
    return resident_adopt(node->residents, id, vm, error);
}

/* Children are admitted together, before any of them has taken memory. */
static int check_room(const struct job *job, size_t index, struct error *error) {
    return index > 0 ? room_require_memory(job->node, error) : 0;
}

static int place(void *context, size_t index, struct error *error) {
    const struct job *job = context;
    const struct sandbox_id *id = &job->cloning->sandboxes[index];
    const struct operation_id *operation = &job->cloning->operation;

    /* The name is also its cgroups', which must differ from those of the VM that it replaces. */
    const char *tail = operation->text + strlen(operation->text) - ORIGIN_TAIL_LENGTH;
    AUTO_FREE char *name = text_format("%s-%s", id->text, tail);
    AUTO(home_clear) struct home draft = home_at(job->node, DRAFTS_FOLDER, name);
    AUTO(home_clear) struct home home = home_at(job->node, SANDBOXES_FOLDER, id->text);
    draft.online = true;
    TRY(home_remove(job->node, &draft, error));

    AUTO(vm_free) struct vm *earlier = NULL;
    if (node_came_from(job->node, id, operation)) {
        int found = vm_open(&job->node->host, home.vm, &earlier, error);
        if (found != -ERROR_NOT_FOUND)
            return found;
    }

    TRY(check_room(job, index, error));
    int result = replace(job, id, &home, &draft, error);

    /* The draft is now either a failure, or what was replaced. */
    int removed = home_remove(job->node, &draft, result < 0 ? NULL : error);
    return result < 0 ? result : removed;
}

static int resume(void *context, size_t index, struct error *error) {
    const struct job *job = context;
    TRY(check_room(job, index, error));
    return resume_like(job->node, &job->cloning->sandboxes[index], job->like, error);
}

int node_clone(struct node *node, const struct cloning *cloning, struct sandbox *like,
               struct error *error) {
    AUTO(job_clear) struct job job = {node, cloning, &like->id, .source.lock = -1};
    TRY(source_open(node, &cloning->snapshot, &job.source, error));
    for (size_t i = 0; i < cloning->count; i++)
        TRY(resident_admit(node->residents, &cloning->sandboxes[i], job.source.machine.resources,
                           error));

    /* No guest runs until all are in place, so a fork that fails has rarely had any effect. */
    TRY(thread_for_each(cloning->count, place, &job, error));
    TRY(file_sync(node->folder, SANDBOXES_FOLDER, error));
    TRY(thread_for_each(cloning->count, resume, &job, error));

    sandbox_set_runtime(like, job.source.vmm);
    return 0;
}
