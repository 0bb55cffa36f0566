#include "tool/build/job.h"

#include "base/memory.h"
#include "tool/build/disks.h"
#include "tool/build/files.h"
#include "tool/build/fixtures.h"
#include "tool/build/run.h"

static int make_folder(const char *path, const struct owner *owner, struct error *error) {
    AUTO_FREE char *real = NULL;
    TRY(root_resolve(path, &real, error));
    return root_make_folder(real, owner, NULL, error);
}

static int find_owner(const char *user, struct owner *ret_owner, struct error *error) {
    AUTO(account_clear) struct account account = {0};
    TRY(root_find_account(user, &account, error));
    *ret_owner = (struct owner){account.uid, account.gid};
    return 0;
}

static int do_layer(const struct wire_build *job, struct error *error) {
    return layer_apply(STDIN_FILENO, job->digest, job->diff_id, disks_grow_image, error);
}

static int do_flatten(const struct wire_build *job __attribute__((unused)), struct error *error) {
    return upper_apply(DISKS_UPPER, disks_grow_image, error);
}

static int do_snapshot(const struct wire_build *job, struct error *error) {
    TRY(do_flatten(job, error));
    return fixtures_remove(job->certificate, error);
}

static int do_measure(const struct wire_build *job, struct error *error) {
    /* It comes with an empty filesystem, and no image asked for it. */
    rmdir("lost+found");
    TRY(make_folder(job->path, NULL, error));
    return disks_measure_image(error);
}

static int do_folder(const struct wire_build *job, struct error *error) {
    struct owner owner = {0};
    TRY(find_owner(job->user, &owner, error));
    return make_folder(job->path, &owner, error);
}

static int do_copy(const struct wire_build *job, struct error *error) {
    struct owner owner = {0};
    if (*job->user)
        TRY(find_owner(job->user, &owner, error));
    return copy_in(STDIN_FILENO, job, *job->user ? &owner : NULL, DISKS_WORK, error);
}

static int export_confined(void *patterns, struct error *error) {
    return copy_out(*(wire_texts *)patterns, STDOUT_FILENO, error);
}

static int do_export(const struct wire_build *job, struct error *error) {
    wire_texts patterns = job->arguments;
    return root_confine(export_confined, &patterns, error);
}

static const struct action {
    enum disks_view view;
    int (*work)(const struct wire_build *job, struct error *error);
} actions[BUILD_ACTION_COUNT] = {
    [BUILD_LAYER] = {VIEW_IMAGE, do_layer},       [BUILD_FLATTEN] = {VIEW_MERGE, do_flatten},
    [BUILD_SNAPSHOT] = {VIEW_MERGE, do_snapshot}, [BUILD_MEASURE] = {VIEW_IMAGE, do_measure},
    [BUILD_FOLDER] = {VIEW_STAGE, do_folder},     [BUILD_COPY] = {VIEW_STAGE, do_copy},
    [BUILD_RUN] = {VIEW_STAGE, run_in_root},      [BUILD_EXPORT] = {VIEW_STAGE, do_export},
};

/* A failure ends the build, so the disks are then left as they are. */
static int do_job(const struct wire_build *job, struct error *error) {
    const struct action *action = &actions[job->action];
    TRY(disks_enter(action->view, error));

    int result = action->work(job, error);
    if (result < 0 &&
        (error->system_errno == ENOSPC || (action->view == VIEW_STAGE && disks_work_is_full())))
        error_prefix(error, BUILD_DISK_ADVICE);
    TRY(result);

    TRY(host_skip_rest(error));
    return disks_leave(error);
}

/* No more than that, since what follows is for the job to read. */
static int read_exactly(uint8_t *ret_bytes, size_t length, struct error *error) {
    for (size_t done = 0; done < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, ret_bytes + done, length - done));
        if (got <= 0)
            return error_set(error, ERROR_INVALID, "the job is cut short");
        done += (size_t)got;
    }
    return 0;
}

int command_build(char *const *arguments __attribute__((unused)), struct error *error) {
    uint8_t prefix[sizeof(uint32_t)];
    TRY(read_exactly(prefix, sizeof prefix, error));
    size_t length = reader_take_integer(&(struct reader){.data = prefix, .length = sizeof prefix},
                                        sizeof prefix);
    if (length > BUILD_JOB_SIZE_MAX)
        return error_set(error, ERROR_INVALID, "the job is too large");

    AUTO_FREE uint8_t *bytes = NEW_ARRAY(uint8_t, length);
    TRY(read_exactly(bytes, length, error));

    struct wire_build job = {0};
    int result = schema_decode(&wire_build_schema, bytes, length, &job, error);
    if (result >= 0)
        result = do_job(&job, error);
    schema_clear(&wire_build_schema, &job);
    return result;
}
