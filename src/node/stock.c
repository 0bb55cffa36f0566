#include "node/stock.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/child.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "vmm/architecture.h"
#include "vmm/helpers.h"

#define MANIFEST "manifest.json"
#define BUILD_PATIENCE HOUR

struct job {
    const struct stock *stock;
    const struct node_settings *settings;
    char *script;
    const char *suite;
    char *entry;  /* its name in the cache */
    char *memory; /* the data directory's copy of its manifest */
};

static void job_clear(struct job *job) {
    free(job->script);
    free(job->entry);
    free(job->memory);
}
DEFINE_AUTO_VALUE(struct job, job_clear)

/* The host's own release if that is Debian 13, since only then is its signing key sure to be here.
 */
static const char *default_suite(void) {
    AUTO(buffer_clear) struct buffer release = BUFFER_WITH_LIMIT(16 * KIB);
    file_read(AT_FDCWD, "/etc/os-release", &release, NULL);
    return strstr(buffer_text(&release), "VERSION_CODENAME=trixie") ? "trixie" : "bookworm";
}

static int job_init(struct job *job, const struct stock *stock,
                    const struct node_settings *settings, struct error *error) {
    *job = (struct job){stock, settings, .suite = settings->seed_suite ?: default_suite()};
    AUTO_FREE char *name = text_format("berth-build-%s", stock->name);
    TRY(helper_find(name, &job->script, error));

    struct digest script;
    TRY(digest_of_file(AT_FDCWD, job->script, &script, error));
    job->entry = text_format("%s-%s-%s-%.16s", stock->name, job->suite,
                             architecture_of_host()->debian, script.text);
    job->memory = text_format("%s/images/%s", settings->data_directory, job->entry);
    return 0;
}

static int read_manifest(const struct stock *stock, const json_t *manifest,
                         struct digest *ret_digests, struct error *error) {
    for (size_t i = 0; stock->files[i]; i++)
        if (!json_copy_text(manifest, stock->files[i], ret_digests[i].text,
                            sizeof ret_digests[i].text) ||
            !hex_is_valid(ret_digests[i].text, sizeof ret_digests[i].text - 1))
            return error_set(error, ERROR_INVALID, MANIFEST " has no digest for %s",
                             stock->files[i]);
    return 0;
}

static bool recall(const struct job *job, const struct blobs *blobs, struct digest *ret_digests) {
    json_auto_t *manifest = NULL;
    bool whole = json_file_read(AT_FDCWD, job->memory, &manifest, NULL) >= 0 &&
                 read_manifest(job->stock, manifest, ret_digests, NULL) >= 0;
    for (size_t i = 0; whole && job->stock->files[i]; i++)
        whole = blob_exists(blobs, &ret_digests[i]);
    return whole;
}

static int import(const struct job *job, int cache, const struct blobs *blobs,
                  struct digest *ret_digests, struct error *error) {
    json_auto_t *manifest = NULL;
    AUTO_CLOSE int entry = TRY(directory_open(cache, job->entry, error));
    TRY(json_file_read(entry, MANIFEST, &manifest, error));
    TRY(read_manifest(job->stock, manifest, ret_digests, error));
    for (size_t i = 0; job->stock->files[i]; i++)
        TRY(blob_import(blobs, entry, job->stock->files[i], &ret_digests[i], error));

    /* An ordinary start writes nothing here, and so works on a full disk. */
    json_auto_t *earlier = NULL;
    if (json_file_read(AT_FDCWD, job->memory, &earlier, NULL) >= 0 && json_equal(earlier, manifest))
        return 0;

    AUTO_FREE char *path = text_format("%s/images", job->settings->data_directory);
    AUTO_CLOSE int images = TRY(directory_make(AT_FDCWD, path, 0700, error));
    return json_file_write(images, job->entry, manifest, FILE_DURABLE, error);
}

/* flock() has no deadline and cannot be cancelled, so it is tried at intervals. */
static int lock_entry(const struct job *job, int cache, int cancel_fd, struct error *error) {
    AUTO_FREE char *name = text_format("%s.lock", job->entry);
    AUTO_CLOSE int lock = TRY(file_open(cache, name, O_RDONLY | O_CREAT, error));
    struct deadline deadline = deadline_in(BUILD_PATIENCE);

    for (unsigned tries = 0; flock(lock, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK || deadline_passed(deadline))
            return error_system(error, "cannot lock %s", name);
        if (tries == 10)
            log_info("waiting for another server that is building %s", job->stock->title);
        if (io_wait(cancel_fd, POLLIN, deadline_in(100), NULL) > 0)
            return error_set(error, ERROR_INTERRUPTED, "interrupted");
    }
    return TAKE_FD(lock);
}

static void show_progress(const char *line) {
    log_info("  %s", line);
}

static int seal(const struct stock *stock, int draft, struct error *error) {
    json_auto_t *manifest = json_object();
    for (const char *const *name = stock->files; *name; name++) {
        struct digest digest;
        TRY(digest_of_file(draft, *name, &digest, error));
        TRY(file_sync(draft, *name, error));
        json_object_set_new(manifest, *name, json_string(digest.text));
    }
    return json_file_write(draft, MANIFEST, manifest, FILE_DURABLE, error);
}

static int build_in(const struct job *job, int cache, const char *name, int cancel_fd,
                    struct error *error) {
    AUTO_FREE char *path = text_format("%s/%s", job->settings->cache_directory, name);
    AUTO_CLOSE int draft = TRY(directory_make(cache, name, 0700, error));
    char *arguments[] = {job->script,
                         path,
                         (char *)job->suite,
                         (char *)architecture_of_host()->debian,
                         (char *)job->settings->seed_mirror,
                         NULL};
    TRY(child_run_with_progress(arguments, show_progress, cancel_fd, deadline_in(BUILD_PATIENCE),
                                error));
    TRY(seal(job->stock, draft, error));

    /* A refresh swaps the two, and leaves the old one to be removed as a draft. */
    unsigned how = file_exists(cache, job->entry) ? RENAME_EXCHANGE : 0;
    if (renameat2(cache, name, cache, job->entry, how) < 0)
        return error_system(error, "cannot put %s in the cache", job->entry);
    return file_sync(cache, ".", error);
}

/* Each draft has a name of its own, since the script of a server that was killed may not have ended
 * yet. */
static void remove_drafts(const char *prefix, int cache) {
    AUTO(text_list_clear) struct text_list names = {0};
    directory_list(cache, ".", &names, NULL);
    for (size_t i = 0; i < names.count; i++)
        if (text_after(names.items[i], prefix))
            file_remove_tree(cache, names.items[i], NULL);
}

static int build(const struct job *job, int cache, int cancel_fd, struct error *error) {
    AUTO_FREE char *prefix = text_format("%s.draft-", job->entry);
    AUTO_FREE char *name = text_format("%s%s", prefix, request_id_generate().text);
    log_info("building %s from Debian %s; it is kept in %s for later starts", job->stock->title,
             job->suite, job->settings->cache_directory);

    remove_drafts(prefix, cache);
    int result = build_in(job, cache, name, cancel_fd, error);
    remove_drafts(prefix, cache);
    return error_wrap(result, error, "building %s", job->stock->title);
}

static bool is_cached(const struct job *job) {
    AUTO_FREE char *path = text_format("%s/%s", job->settings->cache_directory, job->entry);
    return file_exists(AT_FDCWD, path);
}

/* Finds what another version of the recipe once made for this data directory. */
static bool recall_earlier(const struct job *job, const struct blobs *blobs,
                           struct digest *ret_digests) {
    AUTO_FREE char *folder = text_format("%s/images", job->settings->data_directory);
    AUTO_FREE char *kind =
        text_format("%.*s", (int)(strrchr(job->entry, '-') + 1 - job->entry), job->entry);
    AUTO(text_list_clear) struct text_list entries = {0};
    directory_list(AT_FDCWD, folder, &entries, NULL);

    for (size_t i = 0; i < entries.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", folder, entries.items[i]);
        struct job earlier = {job->stock, .memory = path};
        if (text_after(entries.items[i], kind) && recall(&earlier, blobs, ret_digests))
            return true;
    }
    return false;
}

static int build_unless_cached(const struct job *job, int cache, int cancel_fd,
                               struct error *error) {
    bool refreshes = job->settings->refresh_images;
    if (!refreshes && is_cached(job))
        return 0;
    AUTO_CLOSE int lock = TRY(lock_entry(job, cache, cancel_fd, error));
    return refreshes || !is_cached(job) ? build(job, cache, cancel_fd, error) : 0;
}

int stock_provide(const struct stock *stock, const struct node_settings *settings,
                  const struct blobs *blobs, int cancel_fd,
                  struct digest ret_digests[STOCK_FILES_MAX], struct error *error) {
    AUTO(job_clear) struct job job = {0};
    TRY(job_init(&job, stock, settings, error));
    if (!settings->refresh_images && !is_cached(&job) && recall(&job, blobs, ret_digests))
        return 0;

    AUTO_CLOSE int cache =
        TRY(error_wrap(directory_make(AT_FDCWD, settings->cache_directory, 0755, error), error,
                       "opening the cache (--cache-dir)"));

    /* After an upgrade, a mirror that is away must not leave running sandboxes without a server. */
    int result = build_unless_cached(&job, cache, cancel_fd, error);
    if (result < 0 && result != -ERROR_INTERRUPTED && !settings->refresh_images &&
        recall_earlier(&job, blobs, ret_digests)) {
        log_warning("%s; the one from an earlier recipe serves until the next start",
                    error->message);
        return 0;
    }
    TRY(result);
    return error_wrap(import(&job, cache, blobs, ret_digests, error), error,
                      "taking %s from %s/%s (--refresh-images builds it again)", stock->title,
                      settings->cache_directory, job.entry);
}

int stock_is_built(const struct stock *stock, const struct node_settings *settings,
                   struct error *error) {
    AUTO(job_clear) struct job job = {0};
    TRY(job_init(&job, stock, settings, error));
    return is_cached(&job) || file_exists(AT_FDCWD, job.memory);
}
