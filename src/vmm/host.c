#include "vmm/host.h"

#include "base/file.h"
#include "base/text.h"
#include "model/id.h"
#include "vmm/counters.h"
#include "vmm/helpers.h"
#include "vmm/jail.h"
#include "vmm/vm_gateway.h"

/* Any folder will do that is not /dev or /proc: it is only mounted over, out of sight. */
#define TRIAL_FOLDER "/etc"

#define RESERVE_PERCENT 5
#define RESERVE_MIN (256 * MIB)

static int begin_trial(const struct host *host, struct jail *jail, const struct text_list *cgroups,
                       struct process *ret_child, struct error *error) {
    jail_add_mount(jail, MOUNT_DEVICE, "/dev/null", "/dev/null");
    while (jail->fd_count <= STDERR_FILENO)
        jail_add_fd(jail, -1);

    struct jail_site site = {host->launcher, host->jail, TRIAL_FOLDER, cgroups,
                             host->cgroups.unified};
    return jail_prepare(jail, &site, ret_child, error);
}

static int try_gateway_jail(const struct host *host, const struct process *vmm,
                            struct error *error) {
    AUTO(jail_clear) struct jail jail = {0};
    struct process child;
    TRY(jail_listen_to_tap(&jail, vmm, error));
    TRY(begin_trial(host, &jail, &(struct text_list){0}, &child, error));
    int result = jail_release(&jail, error);
    return process_end(&child, error) ?: result;
}

/* A tap is of no use unless a gateway can listen to it, so that is tried with it. */
static int try_jail(const struct host *host, enum jail_tap tap, const struct text_list *cgroups,
                    struct error *error) {
    AUTO(jail_clear) struct jail jail = {.tap = tap};
    struct process child;
    TRY(begin_trial(host, &jail, cgroups, &child, error));
    int result = tap == TAP_NONE ? 0 : try_gateway_jail(host, &child, error);
    if (result >= 0)
        result = jail_release(&jail, error);
    return process_end(&child, error) ?: result;
}

static bool setting_is(const char *path, const char *value) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(64);
    return file_read(AT_FDCWD, path, &text, NULL) >= 0 && text_equal(buffer_text(&text), value);
}

static const char *jail_remedy(void) {
    if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
        return "raise the sysctl user.max_user_namespaces";
    if (geteuid() != 0 &&
        setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n"))
        return "AppArmor limits user namespaces here: run Berth as root, or give berth-jail a "
               "profile with the \"userns\" rule";
    if (geteuid() != 0 && setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
        return "run Berth as root, or set the sysctl kernel.unprivileged_userns_clone to 1";
    return "allow new namespaces and mounts (in a container: CAP_SYS_ADMIN, and no seccomp or "
           "AppArmor profile that forbids them)";
}

static int probe_jail(struct host *host, struct error *error) {
    const struct text_list none = {0};
    struct error cause = {.message = "Berth is not root"};
    host->jail = JAIL_OWN_UID;
    if (geteuid() == 0 && try_jail(host, TAP_NONE, &none, &cause) >= 0)
        return 0;

    error_fill(&host->no_own_uid, ERROR_UNSUPPORTED, 0,
               "jails share the server's uid (%s), so a guest that broke out of one would have "
               "that user's "
               "files, with the keys, the token and the other sandboxes; run Berth as the host's "
               "root to give each its own",
               cause.message);
    host->jail = JAIL_SHARED_UID;
    if (try_jail(host, TAP_NONE, &none, &cause) >= 0)
        return 0;
    return error_set(error, ERROR_UNSUPPORTED,
                     "VMs cannot be jailed on this host (%s); %s. To run them unconfined, which is "
                     "unsafe for code that you do not trust, pass --no-jail",
                     cause.message, jail_remedy());
}

static const char *tap_remedy(const struct host *host) {
    if (host->jail == JAIL_NONE)
        return "drop --no-jail";
    if (geteuid() != 0 && access("/dev/net/tun", R_OK | W_OK) < 0 && errno == EACCES)
        return "have root open the device to users with \"chmod 666 /dev/net/tun\", as udev does";
    return "give Berth /dev/net/tun and a kernel with nftables, and CAP_NET_ADMIN if it is in a "
           "container";
}

static void probe_tap(struct host *host) {
    struct error cause = {.message = "a tap needs the jail's network namespace"};
    host->tap =
        host->jail != JAIL_NONE && try_jail(host, TAP_NAMED, &(struct text_list){0}, &cause) >= 0;
    if (!host->tap)
        error_fill(&host->no_tap, ERROR_UNSUPPORTED, 0,
                   "sandboxes have no network interface (%s); %s", cause.message, tap_remedy(host));
}

static void probe_cgroups(struct host *host, const struct host_settings *settings) {
    AUTO(text_list_clear) struct text_list paths = {0};
    AUTO_FREE char *name = text_format("trial-%s", request_id_generate().text);
    cgroup_tree_find(settings->cgroup_parent, settings->name ?: name, &host->cgroups);

    /* In a pool of its own, since the real one may be that of a server that is running. */
    AUTO(cgroup_tree_clear) struct cgroup_tree trial = {0};
    cgroup_tree_find(settings->cgroup_parent, name, &trial);
    cgroup_paths(&trial, name, &paths);

    struct error cause;
    const struct cgroup_limits limits = {256 * MIB, 100, 16, 256 * MIB};
    int result = cgroup_create(&trial, &paths, &limits, &cause);
    if (result >= 0)
        result = try_jail(host, TAP_NONE, &paths, &cause);
    cgroup_remove(&paths, NULL);
    if (result >= 0)
        return;

    cgroup_tree_clear(&host->cgroups);
    error_fill(
        &host->no_cgroups, ERROR_UNSUPPORTED, 0,
        "sandboxes have no host-side limits on memory, CPU or threads (%s); run Berth as "
        "root with /sys/fs/cgroup writable, or name a delegated cgroup with --cgroup-parent, as "
        "\"systemctl --user start berth\" does",
        cause.message);
}

static uint64_t memory_figure(const char *label) {
    return COUNTERS_SUM("/proc", "meminfo", label) * KIB;
}

static uint64_t memory_reserve(void) {
    uint64_t share = memory_figure("MemTotal:") * RESERVE_PERCENT / 100;
    return MAX(share, RESERVE_MIN);
}

static unsigned default_memory_limit_mib(void) {
    uint64_t total = memory_figure("MemTotal:");
    uint64_t reserve = memory_reserve();
    return (unsigned)((total - MIN(reserve, total / 2)) / MIB);
}

int64_t host_memory_room(const struct host *host) {
    int64_t on_host = (int64_t)memory_figure("MemAvailable:") - (int64_t)memory_reserve();
    int64_t in_pool =
        (int64_t)(host->memory_limit_mib * MIB) - (int64_t)cgroup_tree_memory_held(&host->cgroups);
    return MIN(on_host, in_pool);
}

int host_probe(const struct host_settings *settings, struct host *ret_host, struct error *error) {
    *ret_host = (struct host){
        .rates = settings->rates,
        .gateway.connections = settings->gateway_connections,
        .memory_limit_mib = settings->memory_limit_mib ?: default_memory_limit_mib(),
        .lease_path = settings->lease_path ? text_duplicate(settings->lease_path) : NULL,
    };
    AUTO_FREE char *keeper = NULL;
    TRY(helper_find("berth-jail", &ret_host->launcher, error));
    TRY(helper_find("berth-keeper", &keeper, error));
    TRY(program_examine(keeper, &ret_host->keeper, error));
    TRY(gateway_kit_examine(&ret_host->gateway, error));

    AUTO(buffer_clear) struct buffer boot_id = BUFFER_WITH_LIMIT(64);
    TRY(file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot_id, error));
    text_copy(ret_host->boot_id, UUID_TEXT_LENGTH + 1, buffer_text(&boot_id));

    if (!settings->no_jail)
        TRY(probe_jail(ret_host, error));
    probe_tap(ret_host);
    probe_cgroups(ret_host, settings);
    return 0;
}

void host_clear(struct host *host) {
    free(TAKE_POINTER(host->launcher));
    free(TAKE_POINTER(host->lease_path));
    program_clear(&host->keeper);
    gateway_kit_clear(&host->gateway);
    cgroup_tree_clear(&host->cgroups);
}
