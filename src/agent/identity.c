#include "agent/identity.h"

#include <limits.h>

#include "agent/fixtures.h"
#include "agent/hosts.h"
#include "agent/profile.h"
#include "base/log.h"
#include "base/text.h"
#include "wire/guest_network.h"

static char current_hostname[HOST_NAME_MAX + 1];
static char current_machine_id[33];

static void compose_hostname(const struct buffer *old __attribute__((unused)),
                             struct buffer *target) {
    buffer_append_format(target, "%s\n", current_hostname);
}

static void compose_machine_id(const struct buffer *old __attribute__((unused)),
                               struct buffer *target) {
    buffer_append_format(target, "%s\n", current_machine_id);
}

static void compose_hosts(const struct buffer *old, struct buffer *target) {
    hosts_rewrite(buffer_text(old), old->length, current_hostname, target);
}

static void compose_resolver(const struct buffer *old __attribute__((unused)),
                             struct buffer *target) {
    buffer_append_text(target, "nameserver " GUEST_ROUTER "\n");
}

static const struct identity_file {
    struct fixture_file fixture;
    bool edited; /* what is written depends on what was there */
} files[] = {
    {{"/etc/hostname", compose_hostname, .varying = current_hostname}, false},
    {{"/etc/machine-id", compose_machine_id, .varying = current_machine_id}, false},
    {{"/etc/hosts", compose_hosts, .varying = current_hostname}, true},
    {{"/etc/resolv.conf", compose_resolver, .varying = ""}, false},
};

int identity_set(const char *hostname, const char *machine_id, struct error *error) {
    if (text_equal(hostname, current_hostname) && text_equal(machine_id, current_machine_id))
        return 0;
    if (sethostname(hostname, strlen(hostname)) < 0)
        return error_system(error, "cannot set the hostname");

    text_copy(current_hostname, sizeof current_hostname, hostname);
    text_copy(current_machine_id, sizeof current_machine_id, machine_id);
    return 1;
}

void identity_write_files(void) {
    static bool written;
    bool is_first = !TAKE(written, true);
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        /* One that is the same in every copy is the workload's to change. */
        if (!is_first && !*files[i].fixture.varying)
            continue;

        /* An image's may be a link to a file that one of its daemons would have made. */
        if (is_first && access(files[i].fixture.path, F_OK) < 0 && errno == ENOENT)
            unlink(files[i].fixture.path);

        struct error failure;
        if (fixtures_write(&files[i].fixture, files[i].edited, &failure) < 0)
            log_warning("%s is out of date: %s", files[i].fixture.path, failure.message);
        if (is_first)
            fixtures_add_file(&files[i].fixture);
    }
    if (is_first)
        profile_install();
}
