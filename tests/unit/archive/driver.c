/* Does one thing with an archive, or with a stopped server's data directory and an archive.
 * tests/e2e/test_archive.py runs it against a real S3 server.
 *
 *     berth-test-archive VERB [ARGUMENT...]
 *
 * ARCHIVE_STORE is a folder or PostgreSQL's URL, and ARCHIVE_URL the bucket. ARCHIVE_KEY,
 * ARCHIVE_CA, ARCHIVE_NODE and ARCHIVE_DISK_RESERVE are optional. SIGTERM cancels. A failure prints
 * its code, its reason and its message. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/places.h"
#include "node/archives.h"
#include "node/internal.h"
#include "node/releases.h"
#include "store/archive.h"

struct run {
    struct store *store;
    struct archive *archive;
    struct node *node;
    struct organisation_id organisation; /* the first argument, if it is one */
    char **words;                        /* the others */
};

static void print_all(const struct text_list *list) {
    for (size_t i = 0; i < list->count; i++)
        puts(list->items[i]);
}

static int64_t number(const char *text) {
    uint64_t value = 0;
    return text && text_to_unsigned(text, INT64_MAX, &value) ? (int64_t)value : 0;
}

static int find(const struct run *run, const struct organisation_id *organisation, const char *name,
                struct archive_item *ret_item, struct error *error) {
    return TRY(archive_find(run->archive, organisation, name, ret_item, error))
               ? 0
               : error_set(error, ERROR_NOT_FOUND, "there is no %s", name);
}

/* NAME FOLDER FILE..., where "+NAME" is an item that it needs. One named "part-*" is a dependency.
 */
static int put(const struct run *run, struct error *error) {
    AUTO(text_list_clear) struct text_list files = {0};
    struct archive_items needs = {0};
    for (char **word = run->words + 2; *word; word++) {
        if (**word == '+')
            TRY(find(run, NULL, *word + 1, &needs.items[needs.count++], error));
        else
            text_list_add(&files, *word);
    }

    AUTO_CLOSE int folder = TRY(directory_open(AT_FDCWD, run->words[1], error));
    struct archive_upload upload = {
        .organisation = run->organisation,
        .name = run->words[0],
        .is_dependency = text_after(run->words[0], "part-") != NULL,
        .folder = folder,
        .files = &files,
        .needs = needs.items,
        .need_count = needs.count,
    };
    struct archive_item item;
    return archive_put(run->archive, &upload, &item, error);
}

static int get(const struct run *run, struct error *error) {
    struct archive_item item;
    TRY(find(run, &run->organisation, run->words[0], &item, error));
    AUTO_CLOSE int folder = TRY(directory_make(AT_FDCWD, run->words[1], 0700, error));
    return archive_get(run->archive, &item, folder, error);
}

static int use_archive(const struct run *run, const char *verb, struct error *error) {
    struct archive *archive = run->archive;
    const char *word = run->words[0];
    if (text_equal(verb, "check"))
        return archive_check(archive, error);
    if (text_equal(verb, "put"))
        return put(run, error);
    if (text_equal(verb, "get"))
        return get(run, error);
    if (text_equal(verb, "remove"))
        return archive_remove(archive, word, error);
    if (text_equal(verb, "collect"))
        return archive_collect(archive, number(word), error);
    if (text_equal(verb, "erase"))
        return archive_erase(archive, &run->organisation, error);
    if (text_equal(verb, "has"))
        return printf("%d\n", TRY(archive_has(archive, word, error)));

    if (text_equal(verb, "bytes")) {
        uint64_t bytes = 0;
        TRY(store_count_archived_bytes(run->store, &run->organisation, &bytes, error));
        return printf("%" PRIu64 "\n", bytes);
    }
    if (!text_equal(verb, "list"))
        return error_set(error, ERROR_INVALID, "there is no verb %s", verb);

    AUTO(text_list_clear) struct text_list names = {0};
    TRY(archive_list(archive, word, number(run->words[1]), &names, error));
    print_all(&names);
    return 0;
}

static int describe(struct node *node, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(node_list_sandboxes(node, &names, error));
    TRY(node_list_snapshots(node, &names, error));
    TRY(node_list_releases(node, &names, error));
    print_all(&names);
    return 0;
}

static int use_node(const struct run *run, const char *verb, struct error *error) {
    struct node *node = run->node;
    const struct organisation_id *owner = &run->organisation;
    if (text_equal(verb, "evict"))
        return node_evict(node, error);
    if (text_equal(verb, "describe"))
        return describe(node, error);
    if (text_equal(verb, "platform"))
        return puts(node_capacity(node).platform);

    bool stores = text_equal(verb, "store");
    const char *id = run->words[0];
    const char *item = run->words[1];
    struct sandbox_id sandbox;
    struct snapshot_id snapshot;
    struct volume_id volume;
    if (sandbox_id_parse(id, &sandbox, NULL) >= 0)
        return (stores ? node_store_sandbox : node_fetch_sandbox)(node, owner, &sandbox, item,
                                                                  error);
    if (snapshot_id_parse(id, &snapshot, NULL) >= 0)
        return (stores ? node_store_snapshot : node_fetch_snapshot)(node, owner, &snapshot, error);
    if (volume_id_parse(id, &volume, NULL) >= 0)
        return (stores ? node_store_volume : node_fetch_volume)(node, owner, &volume, item, error);

    struct template_release release = {0};
    text_copy(release.digest.text, sizeof release.digest.text, id);
    return (stores ? node_store_release : node_fetch_release)(node, owner, &release, error);
}

/* It runs no VM, so it takes the VMM that always works and skips the trial. It has images only if
 * a server has had some there, so that a fetch must bring the kernel to a new directory. */
static int run_on_node(struct run *run, const char *verb, struct error *error) {
    AUTO_FREE char *cache = text_duplicate(getenv("BERTH_CACHE_DIR")) ?: places_cache_directory();
    struct node_settings settings = {
        .data_directory = getenv("ARCHIVE_NODE"),
        .cache_directory = cache,
        .runtime = "qemu",
        .host.no_jail = geteuid() != 0,
        .disk_reserve_mib = (unsigned)number(getenv("ARCHIVE_DISK_RESERVE")),
    };
    AUTO(node_free) struct node *node = NULL;
    TRY(node_open(&settings, &node, error));
    node->vmm = &node->vmms.choices[node->vmms.count - 1].vmm;
    if (file_exists(node->folder, "images"))
        TRY(images_provide(&node->settings, &node->blobs, -1, &node->images, error));

    node_set_archive(node, run->archive);
    run->node = node;
    return use_node(run, verb, error);
}

static sigset_t terminations(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    return set;
}

static void *cancel_on_signal(void *archive) {
    sigset_t set = terminations();
    int signal = 0;
    sigwait(&set, &signal);
    archive_cancel(archive);
    return NULL;
}

static int run_verb(char **words, struct error *error) {
    const char *place = getenv("ARCHIVE_STORE") ?: "";
    AUTO(store_free) struct store *store = NULL;
    TRY(*place == '/' ? store_open(place, &store, error) : store_open_shared(place, &store, error));

    struct archive_settings settings = {getenv("ARCHIVE_URL"), .ca = getenv("ARCHIVE_CA")};
    text_copy((char *)settings.key, sizeof settings.key, getenv("ARCHIVE_KEY") ?: "");
    AUTO(archive_close) struct archive *archive = NULL;
    TRY(archive_new(store, &settings, &archive, error));

    struct run run = {store, archive, .words = words + 1};
    if (words[1] && organisation_id_parse(words[1], &run.organisation, NULL) >= 0)
        run.words++;

    pthread_t canceler;
    TRY(thread_start(cancel_on_signal, archive, &canceler, error));
    int result = getenv("ARCHIVE_NODE") ? run_on_node(&run, words[0], error)
                                        : use_archive(&run, words[0], error);
    kill(getpid(), SIGTERM);
    pthread_join(canceler, NULL);
    return result;
}

int main(int argc, char **argv) {
    static const char *const codes[ERROR_CODE_COUNT] = {
        [ERROR_INVALID] = "invalid",         [ERROR_NOT_FOUND] = "not_found",
        [ERROR_CONFLICT] = "conflict",       [ERROR_PRECONDITION] = "precondition",
        [ERROR_CAPACITY] = "capacity",       [ERROR_UNAVAILABLE] = "unavailable",
        [ERROR_INTERRUPTED] = "interrupted",
    };
    sigset_t set = terminations();
    pthread_sigmask(SIG_BLOCK, &set, NULL);

    struct error error = {ERROR_INVALID, .message = "tests/e2e/test_archive.py starts this"};
    if (argc >= 2 && run_verb(argv + 1, &error) >= 0)
        return EXIT_SUCCESS;
    printf("%s %s %s\n", codes[error.code] ?: "other", error_find_detail(&error, "reason") ?: "-",
           error.message);
    return EXIT_FAILURE;
}
