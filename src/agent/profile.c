#include "agent/profile.h"

#include <fcntl.h>

#include "agent/fixtures.h"
#include "agent/image_file.h"
#include "base/log.h"
#include "wire/guest_path.h"

#define SCRIPTS_FOLDER "/etc/profile.d"

static void compose_script(const struct buffer *old __attribute__((unused)),
                           struct buffer *target) {
    buffer_append_text(target, "# Berth: brings back the PATH that /etc/profile has replaced.\n"
                               "export PATH=\"${" GUEST_PATH_COPY_VARIABLE ":-$PATH}\"\n");
}

/* It sorts first, so that the image's own scripts add to the PATH that it restores. */
static const struct fixture_file script = {SCRIPTS_FOLDER "/00-berth-path.sh", compose_script,
                                           .varying = ""};

void profile_install(void) {
    if (access("/etc/profile", F_OK) < 0)
        return;

    struct error failure;
    if (image_folder_make(AT_FDCWD, SCRIPTS_FOLDER, &failure) < 0 ||
        fixtures_write(&script, false, &failure) < 0) {
        log_warning("login shells will lose their PATH: %s", failure.message);
        return;
    }
    fixtures_add_folder(SCRIPTS_FOLDER, 0755);
    fixtures_add_file(&script);
}
