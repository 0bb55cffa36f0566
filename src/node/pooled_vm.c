#include "node/pooled_vm.h"

#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "node/gateways.h"
#include "node/guest.h"
#include "node/releases.h"
#include "vmm/vm_gateway.h"

/* As long as a sandbox's, so that the guest can later write its identity in place. */
#define NAME_PREFIX "pre_"

struct pooled_vm *pooled_vm_new(struct node *node) {
    char name[ID_TEXT_SIZE];
    id_generate(NAME_PREFIX, name);

    struct pooled_vm *pooled = NEW(struct pooled_vm);
    pooled->node = node;
    pooled->home = home_at(node, POOL_FOLDER, name);
    pooled->home.online = pooled->home.in_background = true;
    return pooled;
}

/* All that a claim and a first command do is done once, which faults in their pages and, under
 * emulation, translates their code. */
static int rehearse(const struct pooled_vm *pooled, const struct image_config *config,
                    struct error *error) {
    const struct home *home = &pooled->home;
    TRY(guest_thaw(pooled->vm, home->name, error));
    TRY(error_wrap(guest_rehearse(home->vm, config, error), error, "running a first command"));
    return error_wrap(guest_freeze(home->vm, error), error, "freezing the guest");
}

int pooled_vm_prepare(struct pooled_vm *pooled, const struct template_release *release,
                      struct resources resources, int cancel_fd, struct error *error) {
    struct node *node = pooled->node;
    AUTO(release_contents_clear) struct release_contents contents = {0};
    TRY(node_read_release(node, release, &contents, error));
    const struct base_plan plan = {&contents.config, {.cancel_fd = cancel_fd}};
    struct machine machine = machine_for_release(node, release, &contents.root, resources);
    TRY(base_acquire(node->bases, &plan, &machine, &pooled->base, error));
    pooled->base_id = machine.base;
    pooled->kit_stamp = gateway_kit_stamp(&node->host.gateway);

    int result = home_restore_base(node, &pooled->home, &machine, &pooled->vm, error);
    base_judge(pooled->base, result, error);
    TRY(result);
    TRY(rehearse(pooled, &contents.config, error));

    /* If this fails, so does a claim that needs one, and says why. */
    authority_issue(node->authority, pooled->home.name, &pooled->intermediate, NULL);
    TRY(folder_flush(pooled->home.path, error));
    return vm_set_background(&node->host, pooled->home.name, false, error);
}

void pooled_vm_hurry(const struct pooled_vm *pooled) {
    vm_set_background(&pooled->node->host, pooled->home.name, false, NULL);
}

int pooled_vm_assign(struct pooled_vm *pooled, const struct sandbox_id *id, struct error *error) {
    struct node *node = pooled->node;
    AUTO(home_clear) struct home home = home_at(node, SANDBOXES_FOLDER, id->text);
    TRY(base_check(node->bases, &pooled->base_id, error));
    if (pooled->kit_stamp != gateway_kit_stamp(&node->host.gateway))
        return error_set(error, ERROR_PRECONDITION,
                         "the host's resolver or trust store has changed since it was made");

    /* No count of references can miss this folder to any effect, since its base is still held. */
    if (renameat2(AT_FDCWD, pooled->home.path, AT_FDCWD, home.path, RENAME_NOREPLACE) < 0)
        return error_system(error, "cannot put %s in place", home.path);
    vm_moved(pooled->vm, home.vm);

    /* The guest works meanwhile. Its gateway serves nothing until it has its rules. */
    AUTO(call_close) struct call call = CALL_ON(-1);
    TRY(guest_begin_thaw(pooled->vm, id->text, &call, error));
    vm_take_into_use(pooled->vm);
    TRY(gateway_assign(node, id, &pooled->intermediate, error));
    TRY(file_sync(node->folder, SANDBOXES_FOLDER, error));
    return guest_await_thaw(&call, error);
}

void pooled_vm_free(struct pooled_vm *pooled) {
    if (!pooled)
        return;

    /* What cannot be removed now goes when a server next starts. */
    struct error error;
    if (file_exists(AT_FDCWD, pooled->home.path)) {
        pooled_vm_hurry(pooled);
        if (home_remove(pooled->node, &pooled->home, &error) < 0)
            log_warning("the pooled VM %s is left behind: %s", pooled->home.name, error.message);
    }
    if (pooled->base)
        base_release(pooled->base);
    intermediate_clear(&pooled->intermediate);
    vm_free(pooled->vm);
    home_clear(&pooled->home);
    free(pooled);
}
