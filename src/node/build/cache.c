#include "node/build/cache.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"

#define SHARING "sharing" /* a second name, which is then renamed into the cache */

/* Held while the cache is trimmed, or a file becomes a blob. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

int cache_open(struct node *node, const struct organisation_id *owner, bool force,
               struct cache *ret_cache, struct error *error) {
    *ret_cache = (struct cache){
        node, *owner, force, home_at(node, DRAFTS_FOLDER, build_id_generate().text), -1, -1};
    TRY(home_make(&ret_cache->home, error));
    ret_cache->held = TRY(directory_open(AT_FDCWD, ret_cache->home.path, error));
    ret_cache->shared = TRY(directory_make(node->folder, BUILD_CACHE_FOLDER, 0700, error));
    return 0;
}

void cache_close(struct cache *cache) {
    if (!cache->node)
        return;
    close_fd(&cache->held);
    close_fd(&cache->shared);
    file_remove_tree(AT_FDCWD, cache->home.path, NULL);
    home_clear(&cache->home);
}

bool cache_holds(const struct cache *cache, const struct digest *key) {
    return file_exists(cache->held, key->text);
}

bool cache_find(const struct cache *cache, const struct digest *key) {
    if (cache_holds(cache, key))
        return true;
    struct owned_name name = owned_name_of(key, &cache->owner);
    if (cache->force || linkat(cache->shared, name.text, cache->held, key->text, 0) < 0)
        return false;
    utimensat(cache->held, key->text, NULL, 0);
    return true;
}

char *cache_path(const struct cache *cache, const struct digest *key) {
    return text_format("%s/%s", cache->home.path, key->text);
}

void cache_release(const struct cache *cache, const struct digest *key) {
    unlinkat(cache->held, key->text, 0);
}

int cache_create(const struct cache *cache, const struct digest *key, struct error *error) {
    cache_release(cache, key);
    return file_open(cache->held, key->text, O_RDWR | O_CREAT | O_EXCL, error);
}

struct cached {
    const char *name;
    struct timespec used_at;
    uint64_t size;
};

static int compare_latest_first(const void *a, const void *b) {
    const struct timespec *one = &((const struct cached *)a)->used_at;
    const struct timespec *other = &((const struct cached *)b)->used_at;
    if (one->tv_sec != other->tv_sec)
        return one->tv_sec < other->tv_sec ? 1 : -1;
    return (int)(other->tv_nsec - one->tv_nsec);
}

static uint64_t limit_of(const struct cache *cache) {
    return (uint64_t)cache->node->settings.build_cache_mib * MIB;
}

int cache_trim(const struct cache *cache, struct error *error) {
    LOCK_SCOPE(&changing);
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(cache->shared, ".", &names, error));

    uint64_t total = 0;
    AUTO_FREE struct cached *files = NEW_ARRAY(struct cached, names.count);
    for (size_t i = 0; i < names.count; i++) {
        struct stat status = {0};
        fstatat(cache->shared, names.items[i], &status, 0);
        files[i] =
            (struct cached){names.items[i], status.st_mtim, (uint64_t)status.st_blocks * S_BLKSIZE};
        total += files[i].size;
    }
    qsort(files, names.count, sizeof *files, compare_latest_first);

    for (size_t i = names.count; i-- > 0;) {
        if (total <= limit_of(cache) && !node_is_short_of_disk(cache->node))
            break;
        TRY(file_remove_tree(cache->shared, files[i].name, error));
        total -= files[i].size;
    }
    return 0;
}

int cache_share(const struct cache *cache, const struct digest *key, struct error *error) {
    struct owned_name name = owned_name_of(key, &cache->owner);
    struct stat status;
    if (fstatat(cache->held, key->text, &status, 0) < 0)
        return error_system(error, "cannot examine a step's result");

    /* It would push all else out, and then go itself. What an earlier build left is out of date. */
    if ((uint64_t)status.st_blocks * S_BLKSIZE > limit_of(cache))
        return file_remove_tree(cache->shared, name.text, error);

    /* A power cut may lose its name, but must not leave the name without the content. */
    TRY(file_sync(cache->held, key->text, error));
    if (linkat(cache->held, key->text, cache->held, SHARING, 0) < 0 ||
        renameat(cache->held, SHARING, cache->shared, name.text) < 0)
        return error_system(error, "cannot put a step's result in the cache");
    return cache_trim(cache, error);
}

int cache_make_blob(const struct cache *cache, const struct digest *key, struct digest *ret_blob,
                    struct error *error) {
    TRY(digest_of_file(cache->held, key->text, ret_blob, error));
    LOCK_SCOPE(&changing);
    return blob_import(&cache->node->blobs, cache->held, key->text, ret_blob, error);
}

bool cache_find_blob(const struct cache *cache, const struct digest *key, struct digest *ret_blob) {
    const size_t length = sizeof ret_blob->text - 1;
    AUTO(buffer_clear) struct buffer note = BUFFER_WITH_LIMIT(length);
    return cache_find(cache, key) && file_read(cache->held, key->text, &note, NULL) >= 0 &&
           hex_is_valid(buffer_text(&note), length) &&
           text_copy(ret_blob->text, sizeof ret_blob->text, buffer_text(&note)) &&
           blob_exists(&cache->node->blobs, ret_blob);
}

int cache_note_blob(const struct cache *cache, const struct digest *key, const struct digest *blob,
                    struct error *error) {
    AUTO_CLOSE int note = TRY(cache_create(cache, key, error));
    TRY(file_write_all(note, blob->text, strlen(blob->text), error));
    return cache_share(cache, key, error);
}
