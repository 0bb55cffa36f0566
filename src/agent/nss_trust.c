#include "agent/nss_trust.h"

#include <glob.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "agent/fixtures.h"
#include "agent/image_file.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define STORE_FOLDER "/run/berth/nssdb"
#define HOMES_MAX 32

/* Chromium has moved from the first to the second, but keeps to the first if that exists. */
#define OLD_PLACE ".pki/nssdb"
#define NEW_PLACE ".local/share/pki/nssdb"

static const char *const home_patterns[] = {"/root/", "/home/*/"};

static const char module[] = "library=libsoftokn3.so\n"
                             "name=Berth\n"
                             "parameters=configdir='sql:" STORE_FOLDER "' "
                             "flags=readOnly,noKeyDB,noModDB tokenDescription='Berth'\n\n";

static struct fixture_file files[HOMES_MAX];
static size_t file_count;

/* An empty line ends each module. */
static void compose_modules(const struct buffer *old, struct buffer *target) {
    const char *text = buffer_text(old);
    buffer_append_text(target, text);
    if (strstr(text, STORE_FOLDER))
        return;

    size_t length = strlen(text);
    if (length > 0 && (length < 2 || !text_equal(text + length - 2, "\n\n")))
        buffer_append_text(target, "\n\n");
    buffer_append_text(target, module);
}

static int add_module(const char *home, struct owner owner, struct error *error) {
    AUTO_FREE char *parent = text_format("%s.pki", home);
    AUTO_FREE char *old_place = text_format("%s" OLD_PLACE, home);
    AUTO_FREE char *new_place = text_format("%s" NEW_PLACE, home);
    bool has_moved = !file_exists(AT_FDCWD, old_place) && file_exists(AT_FDCWD, new_place);
    if (!has_moved) {
        TRY(image_folder_make(AT_FDCWD, old_place, error));
        fixtures_add_folder_of(parent, owner);
        fixtures_add_folder_of(old_place, owner);
    }

    struct fixture_file *file = &files[file_count++];
    *file = (struct fixture_file){text_format("%s/pkcs11.txt", has_moved ? new_place : old_place),
                                  compose_modules, .varying = "", .owner = owner};
    TRY(fixtures_write(file, true, error));
    fixtures_add_file(file);
    return 0;
}

/* As the home's owner, who may have put links there that root must not follow. */
static void prepare_home(const char *home) {
    struct stat status;
    if (stat(home, &status) < 0 || !S_ISDIR(status.st_mode))
        return;

    setfsgid(status.st_gid);
    setfsuid(status.st_uid);
    struct error error;
    int result = add_module(home, (struct owner){status.st_uid, status.st_gid}, &error);
    setfsuid(0);
    setfsgid(0);
    if (result < 0)
        log_warning("Chromium will not trust the gateway in %s: %s", home, error.message);
}

int nss_trust_install(struct channel *channel, const struct message *request, struct error *error) {
    struct wire_bytes store = request->nss_trust.store;
    size_t size = 0;
    TRY(image_folder_make(AT_FDCWD, STORE_FOLDER, error));
    AUTO_CLOSE int fd =
        TRY(image_file_open(STORE_FOLDER "/cert9.db", O_WRONLY | O_CREAT | O_TRUNC, &size, error));
    TRY(file_write_at(fd, store.data, store.length, 0, error));

    glob_t homes = {0};
    for (size_t i = 0; i < ARRAY_SIZE(home_patterns); i++)
        glob(home_patterns[i], GLOB_APPEND, NULL, &homes);
    for (size_t i = 0; i < homes.gl_pathc && file_count < HOMES_MAX; i++)
        prepare_home(homes.gl_pathv[i]);
    globfree(&homes);

    channel_reply_done(channel);
    return 0;
}
