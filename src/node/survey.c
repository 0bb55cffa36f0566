#include "node/survey.h"

#include <pwd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "node/disk.h"
#include "node/internal.h"
#include "node/manifest.h"
#include "vmm/helpers.h"

struct survey {
    const struct node_settings *settings;
    finding_callback *report;
    void *context;
};

static void PRINTF_LIKE(4) tell(const struct survey *survey, enum finding_level level,
                                const char *topic, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_format_list(format, arguments);
    va_end(arguments);
    text_make_printable(text);
    survey->report(survey->context, level, topic, text);
}

static void tell_lack(const struct survey *survey, const char *topic, const struct error *lack,
                      const char *otherwise) {
    bool lacks = lack->code != ERROR_NONE;
    tell(survey, lacks ? FINDING_WEAK : FINDING_GOOD, topic, "%s",
         lacks ? lack->message : otherwise);
}

static void survey_host(const struct survey *survey, struct host *host) {
    struct error error;
    if (host_probe(&survey->settings->host, host, &error) < 0) {
        tell(survey, FINDING_BROKEN, "jail", "%s", error.message);
        return;
    }

    if (host->jail == JAIL_NONE)
        tell(survey, FINDING_WEAK, "jail", "VMs run unconfined; drop --no-jail");
    else
        tell_lack(
            survey, "jail", &host->no_own_uid,
            "each VMM, keeper and gateway gets its own uid, namespaces, root and seccomp filter");
    tell_lack(survey, "network", &host->no_tap,
              "each sandbox gets a tap, whose only way out is a jailed gateway");
    if (host->tap && !host->gateway.trust_store && !host->gateway.extra_trust)
        tell(survey, FINDING_WEAK, "network",
             "no origin's certificate can be verified; install ca-certificates, or set "
             "SSL_CERT_FILE");
    tell_lack(survey, "limits", &host->no_cgroups,
              host->cgroups.unified ? "cgroup v2 limits each sandbox's memory, CPU and threads"
                                    : "cgroup v1 limits each sandbox's memory, CPU and threads");
}

static void survey_vmms(const struct survey *survey, const struct vmms *vmms) {
    for (size_t i = 0; i < vmms->count; i++) {
        const struct vmm_choice *choice = &vmms->choices[i];
        struct vmm_title title = vmm_title(&choice->vmm);
        if (choice->obstacle.code != ERROR_NONE) {
            tell(survey, i + 1 < vmms->count ? FINDING_WEAK : FINDING_BROKEN, "runtime",
                 "not %s: %s", title.text, choice->obstacle.message);
            continue;
        }

        if (choice->vmm.kvm)
            tell(survey, FINDING_GOOD, "runtime",
                 "%s, if a trial sandbox runs on it when the server starts", title.text);
        else
            tell(survey, FINDING_WEAK, "runtime", "%s; %s", title.text, EMULATION_WARNING);
        return;
    }
}

/* A line is "OWNER:FIRST:COUNT", and the owner is a name or a number. */
static bool has_range_in(const char *path, const char *user) {
    AUTO(buffer_clear) struct buffer table = BUFFER_WITH_LIMIT(16 * MIB);
    AUTO_FREE char *number = text_format("%u", geteuid());
    file_read(AT_FDCWD, path, &table, NULL);

    char *lines = (char *)table.data;
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *owner = strsep(&line, ":");
        if (line && (text_equal(owner, user) || text_equal(owner, number)))
            return true;
    }
    return false;
}

static int require_program(const char *name, const char *package, struct error *error) {
    AUTO_FREE char *path = child_find_program(name);
    return path ? 0
                : error_set(error, ERROR_NOT_FOUND, "%s is missing; install the package %s", name,
                            package);
}

/* What the recipes would stop at. */
static int check_can_build(struct error *error) {
    TRY(require_program("mmdebstrap", "mmdebstrap", error));
    TRY(require_program("depmod", "kmod", error));
    if (geteuid() == 0)
        return 0;

    TRY(require_program("newuidmap", "uidmap", error));
    const struct passwd *account = getpwuid(geteuid());
    const char *user = account ? account->pw_name : "USER";
    if (has_range_in("/etc/subuid", user) && has_range_in("/etc/subgid", user))
        return 0;
    return error_set(
        error, ERROR_UNSUPPORTED,
        "without root that takes a range of ids in /etc/subuid and /etc/subgid; add an "
        "unused one, as with \"sudo usermod --add-subuids 200000-265535 --add-subgids "
        "200000-265535 %s\"",
        user);
}

static void survey_images(const struct survey *survey) {
    struct error error;
    AUTO_FREE char *formatter = NULL;
    AUTO_FREE char *agent = NULL;
    AUTO_FREE char *tool = NULL;
    int built = images_are_built(survey->settings, &error);

    if (built < 0 || disk_find_formatter(&formatter, &error) < 0 ||
        helper_find("berth-agent", &agent, &error) < 0 ||
        helper_find("berth-guest-tool", &tool, &error) < 0)
        tell(survey, FINDING_BROKEN, "images", "%s", error.message);
    else if (built)
        tell(survey, FINDING_GOOD, "images", "the guest kernel and the seed template are built");
    else if (check_can_build(&error) >= 0)
        tell(survey, FINDING_GOOD, "images",
             "the first start builds them from a Debian mirror, and keeps them in %s",
             survey->settings->cache_directory);
    else
        tell(survey, FINDING_BROKEN, "images", "they are not built, and %s", error.message);
}

/* What is saved in each folder of the data directory, and what to do if it cannot be restored. */
static const struct holding {
    const char *folder;
    const char *verb;
    const char *plural;
    const char *advice;
} holdings[] = {
    {SANDBOXES_FOLDER, "woken", "suspended sandboxes",
     "Put back what it was saved with, or boot it from its disk with \":start\""},
    {SNAPSHOTS_FOLDER, "restored", "snapshots", "Put back what it was saved with, or delete it"},
    {BASES_FOLDER, "restored", NULL,
     "New sandboxes get a new one; those that were made from it need it to wake"},
};

static int check_saved(const char *home, const struct holding *holding, const struct vmms *vmms,
                       bool tap, struct error *error) {
    struct machine machine;
    const struct vmm *vmm = NULL;
    TRY(manifest_read_machine(home, &machine, error));
    if (holding->plural)
        TRY(vmms_find_for(vmms, &machine, tap, &vmm, error));
    return manifest_check(home, error);
}

static void survey_saved(const struct survey *survey, const struct holding *holding,
                         const struct vmms *vmms, bool tap) {
    AUTO_FREE char *path = text_format("%s/%s", survey->settings->data_directory, holding->folder);
    struct error error;
    AUTO(text_list_clear) struct text_list names = {0};
    if (file_exists(AT_FDCWD, path) && directory_list(AT_FDCWD, path, &names, &error) < 0)
        tell(survey, FINDING_WEAK, "snapshots", "not checked: %s", error.message);

    size_t sound = 0;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *home = text_format("%s/%s", path, names.items[i]);
        AUTO_FREE char *saved = text_format("%s/saved", home);
        if (!file_exists(AT_FDCWD, saved))
            continue;

        /* A server may have woken or removed it meanwhile. */
        if (check_saved(home, holding, vmms, tap, &error) >= 0)
            sound++;
        else if (file_exists(AT_FDCWD, saved))
            tell(survey, FINDING_WEAK, "snapshots", "%s cannot be %s: %s. %s", names.items[i],
                 holding->verb, error.message, holding->advice);
    }
    if (sound > 0 && holding->plural)
        tell(survey, FINDING_GOOD, "snapshots", "%s that can be %s: %zu", holding->plural,
             holding->verb, sound);
}

void node_survey(const struct node_settings *settings, finding_callback *report, void *context) {
    const struct survey survey = {settings, report, context};
    AUTO(host_clear) struct host host = {0};
    AUTO(vmms_clear) struct vmms vmms = {0};
    struct error error;

    if (vmms_probe(settings, &vmms, &error) < 0)
        tell(&survey, FINDING_BROKEN, "runtime", "%s", error.message);
    survey_vmms(&survey, &vmms);
    survey_host(&survey, &host);
    survey_images(&survey);
    for (size_t i = 0; i < ARRAY_SIZE(holdings); i++)
        survey_saved(&survey, &holdings[i], &vmms, host.tap);
}
