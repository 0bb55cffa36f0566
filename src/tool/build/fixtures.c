#include "tool/build/fixtures.h"

#include <fnmatch.h>
#include <limits.h>

#include "agent/hosts.h"
#include "agent/image_file.h"
#include "base/file.h"
#include "base/text.h"
#include "wire/guest_trust.h"

/* In the builder's /dev, which a command sees and no template keeps. */
#define SPARE_BUNDLE "/dev/berth-ca-certificates.crt"
#define SPARE_JAVA_STORE "/dev/berth-cacerts"

static const char *const anchor_folders[] = {GUEST_ANCHOR_FOLDERS};
static const char *const system_bundles[] = {GUEST_SYSTEM_BUNDLES};

/* Where the tools that keep a system's certificates put copies of an anchor, and links to it. */
static const char *const certificate_folders[] = {"/etc/ssl", "/etc/pki", "/etc/ca-certificates",
                                                  "/usr/local/share/ca-certificates",
                                                  "/var/lib/ca-certificates"};

/* Where an agent writes besides, in files that are Berth's by their names or in certifi's. */
static const char *const agent_folders[] = {"/etc", "/usr/local/lib", "/opt"};
static const char *const agent_files[] = {"etc/profile.d/*berth-*.sh", "etc/sudoers.d/berth-*",
                                          "etc/*/policies/managed/berth.json"};
static const char *const identity_files[] = {"/etc/hostname", "/etc/machine-id",
                                             "/etc/resolv.conf"};

/* Returns 0 for what is not a regular file of a sensible size. */
static int read_text(const char *real, struct buffer *ret_text, struct error *error) {
    size_t size = 0;
    *ret_text = BUFFER_WITH_LIMIT(IMAGE_FILE_SIZE_MAX);
    AUTO_CLOSE int fd = image_file_open(real, O_RDONLY | O_NOFOLLOW, &size, NULL);
    if (fd < 0)
        return 0;
    TRY(image_file_read(fd, size, ret_text, error));
    return 1;
}

/* In place, so that it keeps its owner, its mode and its links. */
static int write_text(const char *real, const char *text, struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(AT_FDCWD, real, O_WRONLY | O_TRUNC | O_NOFOLLOW, error));
    return error_wrap(file_write_all(fd, text, strlen(text), error), error, "writing /%s", real);
}

int scaffold_add(struct scaffold *scaffold, const char *path, bool is_folder, char **ret_real,
                 struct error *error) {
    TRY(root_resolve(path, ret_real, error));
    if (is_folder)
        return root_make_folder(*ret_real, NULL, &scaffold->made, error);
    if (file_exists(AT_FDCWD, *ret_real))
        return 0;

    TRY(root_make_parent(*ret_real, NULL, &scaffold->made, error));
    if (mknod(*ret_real, S_IFREG | 0644, 0) < 0)
        return error_system(error, "cannot make %s", path);
    text_list_add(&scaffold->made, *ret_real);
    return 0;
}

static int add_anchor(struct scaffold *scaffold, const char *path, struct error *error) {
    AUTO_FREE char *real = NULL;
    TRY(scaffold_add(scaffold, path, false, &real, error));
    return write_text(real, scaffold->certificate, error);
}

/* Returns whether there is such a bundle. */
static int extend_bundle(const char *path, const char *certificate, struct error *error) {
    AUTO_FREE char *real = NULL;
    AUTO(buffer_clear) struct buffer old = {0};
    TRY(root_resolve(path, &real, error));
    if (!TRY(read_text(real, &old, error)) || old.length == 0)
        return 0;

    const char *gap = old.data[old.length - 1] == '\n' ? "" : "\n";
    AUTO_FREE char *text = text_format("%s%s%s", buffer_text(&old), gap, certificate);
    if (!strstr(buffer_text(&old), certificate))
        TRY(write_text(real, text, error));
    return 1;
}

/* The agent has made the builder's own root trust it. */
static int share(const char *path, const char *shared, struct error *error) {
    if (file_exists(AT_FDCWD, shared))
        return 0;
    TRY(file_copy(AT_FDCWD, path, AT_FDCWD, shared, error));
    return chmod(shared, 0644) < 0 ? error_system(error, "cannot share %s", path) : 0;
}

int scaffold_trust(struct scaffold *scaffold, const char *certificate,
                   struct text_list *environment, struct error *error) {
    scaffold->certificate = certificate;
    TRY(add_anchor(scaffold, GUEST_ANCHOR, error));
    for (size_t i = 0; i < ARRAY_SIZE(anchor_folders); i++) {
        AUTO_FREE char *real = NULL;
        AUTO_FREE char *path = text_format("%s/%s", anchor_folders[i], basename(GUEST_ANCHOR));
        TRY(root_resolve(anchor_folders[i], &real, error));
        if (root_is_folder(real))
            TRY(add_anchor(scaffold, path, error));
    }

    const char *bundle = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(system_bundles); i++)
        if (TRY(extend_bundle(system_bundles[i], certificate, error)))
            bundle = bundle ?: system_bundles[i];

    TRY(share(system_bundles[0], SPARE_BUNDLE, error));
    TRY(share(GUEST_JAVA_STORE, SPARE_JAVA_STORE, error));
    text_list_add_format(environment, "SSL_CERT_FILE=%s", bundle ?: SPARE_BUNDLE);
    text_list_add_format(environment, "REQUESTS_CA_BUNDLE=%s", bundle ?: SPARE_BUNDLE);
    TEXT_LIST_ADD(environment, "NODE_EXTRA_CA_CERTS=" GUEST_ANCHOR,
                  GUEST_JAVA_VARIABLE "=" GUEST_JAVA_OPTION SPARE_JAVA_STORE);
    return 0;
}

/* A file that holds nothing else is removed. */
static int strip_certificate(const char *real, const char *certificate, struct error *error) {
    AUTO(buffer_clear) struct buffer content = {0};
    if (!TRY(read_text(real, &content, error)) || !strstr(buffer_text(&content), certificate))
        return 0;

    char *text = (char *)content.data;
    size_t length = strlen(certificate);
    for (char *found = text; (found = strstr(found, certificate));)
        memmove(found, found + length, strlen(found + length) + 1);
    return *text ? write_text(real, text, error) : file_remove_tree(AT_FDCWD, real, error);
}

typedef int file_cleaner(const FTSENT *file, const char *certificate, struct error *error);

static int clean_certificate_file(const FTSENT *file, const char *certificate,
                                  struct error *error) {
    char target[PATH_MAX] = "";
    if (readlink(file->fts_path, target, sizeof target - 1) < 0)
        return strip_certificate(file->fts_path, certificate, error);
    if (text_equal(basename(target), "berth.crt") || text_equal(basename(target), "berth.pem"))
        return file_remove_tree(AT_FDCWD, file->fts_path, error);
    return 0;
}

static int clean_agent_file(const FTSENT *file, const char *certificate, struct error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(agent_files); i++)
        if (fnmatch(agent_files[i], file->fts_path, 0) == 0)
            return file_remove_tree(AT_FDCWD, file->fts_path, error);
    return text_equal(file->fts_name, "cacert.pem")
               ? strip_certificate(file->fts_path, certificate, error)
               : 0;
}

static int clean_folder(const char *path, file_cleaner *clean, const char *certificate,
                        struct error *error) {
    AUTO_FREE char *real = NULL;
    TRY(root_resolve(path, &real, error));
    if (!root_is_folder(real))
        return 0;

    AUTO(fts_close) FTS *tree =
        fts_open((char *[]){real, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return error_system(error, "cannot read %s", path);
    for (const FTSENT *file; (file = fts_read(tree));)
        if (file->fts_info != FTS_D && file->fts_info != FTS_DP)
            TRY(clean(file, certificate, error));
    return 0;
}

static int distrust(const char *certificate, struct error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(system_bundles); i++) {
        AUTO_FREE char *real = NULL;
        TRY(root_resolve(system_bundles[i], &real, error));
        TRY(strip_certificate(real, certificate, error));
    }
    for (size_t i = 0; i < ARRAY_SIZE(certificate_folders); i++)
        TRY(clean_folder(certificate_folders[i], clean_certificate_file, certificate, error));
    return 0;
}

int scaffold_remove(struct scaffold *scaffold, struct error *error) {
    AUTO(text_list_clear) struct text_list made = TAKE_STRUCT(scaffold->made);
    if (scaffold->certificate)
        TRY(distrust(scaffold->certificate, error));

    for (size_t i = made.count; i-- > 0;) {
        /* The command may have put a link on the way to it. */
        AUTO_FREE char *real = NULL;
        TRY(root_locate(made.items[i], &real, error));
        if (text_equal(real, made.items[i]))
            unlinkat(AT_FDCWD, real, root_is_folder(real) ? AT_REMOVEDIR : 0);
    }
    return 0;
}

static int forget_identity(struct error *error) {
    for (size_t i = 0; i < ARRAY_SIZE(identity_files); i++) {
        AUTO_FREE char *real = NULL;
        AUTO(buffer_clear) struct buffer content = {0};
        TRY(root_resolve(identity_files[i], &real, error));
        if (TRY(read_text(real, &content, error)))
            TRY(write_text(real, "", error));
    }

    AUTO_FREE char *real = NULL;
    AUTO(buffer_clear) struct buffer old = {0};
    AUTO(buffer_clear) struct buffer hosts = BUFFER_WITH_LIMIT(2 * IMAGE_FILE_SIZE_MAX);
    TRY(root_resolve("/etc/hosts", &real, error));
    if (!TRY(read_text(real, &old, error)))
        return 0;
    hosts_rewrite(buffer_text(&old), old.length, NULL, &hosts);
    return write_text(real, buffer_text(&hosts), error);
}

int fixtures_remove(const char *certificate, struct error *error) {
    TRY(forget_identity(error));
    TRY(distrust(certificate, error));
    for (size_t i = 0; i < ARRAY_SIZE(agent_folders); i++)
        TRY(clean_folder(agent_folders[i], clean_agent_file, certificate, error));
    return 0;
}
