#include <sys/file.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/bases.h"
#include "node/guest.h"
#include "node/jail_stock.h"
#include "node/pins.h"
#include "node/pool_table.h"
#include "node/porters.h"
#include "node/residents.h"

static void warn_of(const struct error *lack) {
    if (lack->code != ERROR_NONE)
        log_warning("%s", lack->message);
}

static int open_folders(struct node *node, struct error *error) {
    const char *path = node->settings.data_directory;
    node->folder = TRY(directory_open(AT_FDCWD, path, error));
    if (flock(node->folder, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? error_set(error, ERROR_CONFLICT,
                               "another server is using %s; stop it, or choose another --data-dir",
                               path)
                   : error_system(error, "cannot lock %s", path);

    static const char *const folders[] = {SANDBOXES_FOLDER, BASES_FOLDER,  SNAPSHOTS_FOLDER,
                                          POOL_FOLDER,      JAILS_FOLDER,  DRAFTS_FOLDER,
                                          UPLOADS_FOLDER,   VOLUMES_FOLDER};
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        close(TRY(error_wrap(directory_make(node->folder, folders[i], 0700, error), error, "in %s",
                             path)));

    AUTO_FREE char *blobs = text_format("%s/blobs", path);
    AUTO_FREE char *manifests = text_format("%s/manifests", path);
    TRY(blobs_open(manifests, &node->manifests, error));
    return blobs_open(blobs, &node->blobs, error);
}

static int remove_homes(struct node *node, const char *parent, struct error *error) {
    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(node->folder, parent, &names, error));
    for (size_t i = 0; i < names.count; i++) {
        AUTO(home_clear) struct home home = home_at(node, parent, names.items[i]);
        TRY(home_remove(node, &home, error));
    }
    return 0;
}

int node_open(const struct node_settings *settings, struct node **ret_node, struct error *error) {
    AUTO(node_free) struct node *node = NEW(struct node);
    node->settings = *settings;
    node->folder = -1;
    node->naming = node->collecting = node->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    node->visit_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    node->gateway_locks = NAME_LOCKS_EMPTY;
    node->transfer_locks = NAME_LOCKS_EMPTY;
    node->evicting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    node->pins = pins_new();
    node->residents = residents_new(node);
    node->pools = pools_new(node);
    node->porters = porters_new(node);
    TRY(open_folders(node, error));
    TRY(authority_open(settings->data_directory, &node->authority, error));

    struct digest path = digest_of_text(settings->data_directory);
    AUTO_FREE char *name = text_format("%.12s", path.text);
    struct host_settings host = settings->host;
    host.name = name;
    host.gateway_connections = settings->egress.connections_max;
    TRY(host_probe(&host, &node->host, error));
    if (settings->host.no_jail)
        log_warning("VMs run without a jail (--no-jail): a guest that breaks into its VMM has all "
                    "of this server's rights");
    warn_of(&node->host.no_own_uid);
    warn_of(&node->host.no_tap);
    warn_of(&node->host.no_cgroups);

    TRY(remove_homes(node, DRAFTS_FOLDER, error));
    TRY(remove_homes(node, POOL_FOLDER, error));
    TRY(jail_stock_open(node, &node->jails, error));
    TRY(shared_folders_remove(node, true, error));
    TRY(bases_open(node, &node->bases, error));
    TRY(vmms_probe(settings, &node->vmms, error));
    TRY(vmms_require_one(&node->vmms, error));
    *ret_node = TAKE_POINTER(node);
    return 0;
}

/* /dev/kvm can open and yet run no guest, so nothing short of a whole create counts as proof. */
static int try_vmm(struct node *node, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, DRAFTS_FOLDER, sandbox_id_generate().text);
    TRY(home_create(node, &home, &node->images.seed, (struct resources){0}, error));
    return home_remove(node, &home, error);
}

/* A failed trial does not stop that VMM from being tried for a sandbox that it saved. */
static int choose_vmm(struct node *node, int cancel_fd, struct error *error) {
    for (size_t i = 0;; i++) {
        const struct vmm_choice *choice = &node->vmms.choices[i];
        node->vmm = &choice->vmm;
        if (io_wait(cancel_fd, POLLIN, deadline_in(0), NULL) > 0)
            return error_set(error, ERROR_INTERRUPTED, "interrupted");

        struct error cause = choice->obstacle;
        bool installed = cause.code == ERROR_NONE;
        if (installed && try_vmm(node, &cause) >= 0)
            return 0;

        /* Clients may need a server in order to free what the host is short of. */
        struct vmm_title title = vmm_title(node->vmm);
        if (installed && error_is_hosts(&cause)) {
            log_warning("%s is untried, and creates may fail: %s", title.text, cause.message);
            return 0;
        }

        if (i + 1 == node->vmms.count)
            return error_set(error, ERROR_UNSUPPORTED, "cannot run sandboxes on %s: %s", title.text,
                             cause.message);
        log_line(installed ? "warning: " : "", "not using %s: %s", title.text, cause.message);
    }
}

/* Before any operation runs, so that none is given room that a surviving VM has. */
static int count_in(struct node *node, const struct sandbox_id *id, struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    AUTO(vm_free) struct vm *vm = NULL;
    if (vm_open(&node->host, home.vm, &vm, NULL) < 0)
        return 0;
    return resident_adopt(node->residents, id, vm, error);
}

int node_prepare(struct node *node, int cancel_fd, struct error *error) {
    TRY(images_provide(&node->settings, &node->blobs, cancel_fd, &node->images, error));
    TRY(choose_vmm(node, cancel_fd, error));
    TRY(for_each_sandbox(node, count_in, error));
    node->prepared = true;
    bases_collect(node->bases);

    log_info("sandboxes run on %s, with Linux %s", vmm_title(node->vmm).text,
             node->images.kernel.release);
    if (node->host.rates.network > 0 && !node->vmm->runtime->limits_network_rate)
        log_warning("--network-rate has no effect: %s cannot limit it", node->vmm->runtime->name);
    if (!node->vmm->kvm)
        log_warning("%s", EMULATION_WARNING);
    TRY(jail_stock_start(node->jails, error));
    return pools_start(node->pools, error);
}

struct template_release node_seed(const struct node *node) {
    return node->images.seed;
}

int node_connect(struct node *node, const struct sandbox_id *id, struct call *call,
                 struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    resident_note_use(node->residents, id);
    return vm_connect(home.vm, call, error);
}

int node_sample(struct node *node, const struct sandbox_id *id, struct guest_sample *ret_sample,
                struct error *error) {
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    return guest_sample(home.vm, ret_sample, error);
}

void node_free(struct node *node) {
    if (!node)
        return;
    porters_free(node->porters);
    pools_free(node->pools);
    jail_stock_free(node->jails);
    residents_free(node->residents);
    bases_free(node->bases);
    pins_free(node->pins);
    authority_free(node->authority);
    vmms_clear(&node->vmms);
    blobs_close(&node->blobs);
    blobs_close(&node->manifests);
    host_clear(&node->host);
    close_fd(&node->folder);
    free(node);
}
