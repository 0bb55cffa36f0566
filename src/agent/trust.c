#include "agent/trust.h"

#include <glob.h>
#include <libgen.h>

#include "agent/fixtures.h"
#include "agent/image_file.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "wire/guest_trust.h"

#define FILES_MAX 64

static const char *const anchor_folders[] = {GUEST_ANCHOR_FOLDERS};
static const char *const system_bundles[] = {GUEST_SYSTEM_BUNDLES};

/* For Python code that asks certifi itself, and so heeds no variable. */
static const char *const certifi_patterns[] = {
    "/usr/local/lib/python3*/*-packages/certifi/cacert.pem",
    "/opt/*/lib/python3*/site-packages/certifi/cacert.pem",
};

/* Chrome has a store of its own, to which a policy can add, whatever its user's home is. */
static const char *const chrome_policies[] = {
    "/etc/chromium/policies/managed/berth.json",
    "/etc/opt/chrome/policies/managed/berth.json",
};

/* Those without a value name the system's bundle. */
static const struct variable {
    const char *name;
    const char *value;
} variables[] = {
    {"SSL_CERT_FILE", NULL},               /* OpenSSL wherever it was built, Go, uv, httpx */
    {"REQUESTS_CA_BUNDLE", NULL},          /* requests, pip, conda, botocore */
    {"NODE_EXTRA_CA_CERTS", GUEST_ANCHOR}, /* Node, npm */
};

/* A diff composes the files again, so what they are made of has to last. */
static struct {
    char *certificate;
    char *former; /* the authority that an earlier boot of this disk installed, or "" */
    char *roots;  /* for an image that has none */
    const char *bundle;
    bool usable; /* the files that the variables name are there */
    struct fixture_file files[FILES_MAX];
    size_t file_count;
} trust;

static const char *value_of(const struct variable *variable) {
    return variable->value ?: trust.bundle;
}

void trust_add_variables(struct text_list *environment) {
    for (size_t i = 0; trust.usable && i < ARRAY_SIZE(variables); i++)
        text_list_add_format(environment, "%s=%s", variables[i].name, value_of(&variables[i]));
}

static void compose_certificate(const struct buffer *old __attribute__((unused)),
                                struct buffer *target) {
    buffer_append_text(target, trust.certificate);
}

/* An empty one gets the host's roots, since the variables hide those that programs bring. */
static void compose_bundle(const struct buffer *old, struct buffer *target) {
    const char *text = old->length > 0 ? buffer_text(old) : trust.roots;
    bool has_it = strstr(text, trust.certificate);
    const char *former = !has_it && *trust.former ? strstr(text, trust.former) : NULL;
    if (former) {
        buffer_append(target, text, (size_t)(former - text));
        text = former + strlen(trust.former);
    }

    buffer_append_text(target, text);
    if (!has_it && *text && text[strlen(text) - 1] != '\n')
        buffer_append_text(target, "\n");
    if (!has_it)
        buffer_append_text(target, trust.certificate);
}

static void compose_chrome_policy(const struct buffer *old __attribute__((unused)),
                                  struct buffer *target) {
    buffer_append_text(target, "{\"CACertificates\": [\"");
    AUTO_FREE char *lines = text_duplicate(trust.certificate);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        if (*line != '-')
            buffer_append_text(target, line);
    buffer_append_text(target, "\"]}\n");
}

static void compose_sudoers(const struct buffer *old __attribute__((unused)),
                            struct buffer *target) {
    buffer_append_text(target, "Defaults env_keep += \"" GUEST_JAVA_VARIABLE);
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        buffer_append_format(target, " %s", variables[i].name);
    buffer_append_text(target, "\"\n");
}

static void append_default(struct buffer *script, const char *name, const char *value) {
    buffer_append_format(script, "    export %s=\"${%s-%s}\"\n", name, name, value);
}

/* For the shells of "su -" and sshd. They cannot tell whether TLS is inspected, so assume it is. */
static void compose_profile(const struct buffer *old __attribute__((unused)),
                            struct buffer *target) {
    buffer_append_text(target, "if [ -z \"${NODE_EXTRA_CA_CERTS+set}\" ]; then\n");
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
        append_default(target, variables[i].name, value_of(&variables[i]));
    append_default(target, GUEST_JAVA_VARIABLE, GUEST_JAVA_OPTIONS);
    buffer_append_text(target, "fi\n");
}

static int make_folder_for(const char *path, struct error *error) {
    AUTO_FREE char *copy = text_duplicate(path);
    const char *folder = dirname(copy);
    TRY(image_folder_make(AT_FDCWD, folder, error));
    fixtures_add_folder(folder, 0755);
    return 0;
}

static bool install(const char *path, fixture_composer *compose, mode_t mode) {
    if (trust.file_count == FILES_MAX)
        return false;
    struct fixture_file *file = &trust.files[trust.file_count++];
    *file = (struct fixture_file){text_duplicate(path), compose, .varying = "", .mode = mode};

    struct error error;
    bool written = make_folder_for(path, &error) >= 0 && fixtures_write(file, true, &error) >= 0;
    if (!written)
        log_warning("%s does not name the gateway's authority: %s", path, error.message);
    fixtures_add_file(file);
    return written;
}

static char *read_former(void) {
    size_t size = 0;
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(WIRE_CERTIFICATE_MAX);
    AUTO_CLOSE int fd = image_file_open(GUEST_ANCHOR, O_RDONLY, &size, NULL);
    bool whole = fd >= 0 && image_file_read(fd, size, &content, NULL) >= 0;
    return text_duplicate(whole ? buffer_text(&content) : "");
}

static void extend_bundles(void) {
    for (size_t i = 0; i < ARRAY_SIZE(system_bundles); i++)
        if (access(system_bundles[i], F_OK) == 0 && install(system_bundles[i], compose_bundle, 0))
            trust.bundle = trust.bundle ?: system_bundles[i];

    if (!trust.bundle && install(system_bundles[0], compose_bundle, 0))
        trust.bundle = system_bundles[0];

    glob_t found = {0};
    for (size_t i = 0; i < ARRAY_SIZE(certifi_patterns); i++)
        glob(certifi_patterns[i], GLOB_APPEND, NULL, &found);
    for (size_t i = 0; i < MIN(found.gl_pathc, FILES_MAX / 2); i++)
        install(found.gl_pathv[i], compose_bundle, 0);
    globfree(&found);
}

static void add_anchors(uint32_t subject_hash) {
    for (size_t i = 0; i < ARRAY_SIZE(anchor_folders); i++) {
        AUTO_FREE char *path = text_format("%s/berth.crt", anchor_folders[i]);
        if (file_exists(AT_FDCWD, anchor_folders[i]))
            install(path, compose_certificate, 0);
    }

    /* For programs that look in the folder, and not in the bundle. */
    AUTO_FREE char *hashed = text_format("/etc/ssl/certs/%08x.0", subject_hash);
    install(hashed, compose_certificate, 0);
}

/* It is in memory, where it costs a create nothing, so it is written at every boot. */
static int write_java_store(struct wire_bytes store, struct error *error) {
    char folder[] = GUEST_JAVA_STORE;
    TRY(image_folder_make(AT_FDCWD, dirname(folder), error));
    size_t size = 0;
    AUTO_CLOSE int fd = TRY(image_file_open(GUEST_JAVA_STORE, O_WRONLY | O_CREAT, &size, error));
    return file_write_at(fd, store.data, store.length, 0, error);
}

int trust_install(struct channel *channel, const struct message *request, struct error *error) {
    if (trust.certificate)
        return error_set(error, ERROR_CONFLICT, "the guest has been told whom to trust already");
    TRY(write_java_store(request->trust.java_store, error));

    trust.certificate = text_duplicate(request->trust.certificate);
    trust.former = read_former();
    trust.roots = text_duplicate(request->trust.roots);
    extend_bundles();
    add_anchors((uint32_t)request->trust.subject_hash);
    for (size_t i = 0; i < ARRAY_SIZE(chrome_policies); i++)
        install(chrome_policies[i], compose_chrome_policy, 0);

    trust.usable = install(GUEST_ANCHOR, compose_certificate, 0) && trust.bundle;
    if (trust.usable) {
        install("/etc/sudoers.d/berth-trust", compose_sudoers, 0440);
        install("/etc/profile.d/berth-trust.sh", compose_profile, 0);
    }
    channel_reply_done(channel);
    return 0;
}
