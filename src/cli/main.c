#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/verbs.h"

static const struct verb {
    const char *name;
    const char *operands; /* NULL if it takes none */
    const char *summary;
    const char *notes;
    enum settings_group group;
    int usage_status;
    int (*function)(const struct settings *settings);
} verbs[] = {
    {
        .name = "serve",
        .summary = "Serve the API and run sandboxes on this host",
        .notes =
            "The first start builds seed:latest and writes an admin token to DIR/token.\n"
            "SIGTERM stops the server; sandboxes keep running, and the next one adopts them.\n",
        .group = SETTINGS_SERVER,
        .usage_status = STATUS_USAGE,
        .function = verb_serve,
    },
    {
        .name = "run",
        .operands = "CMD...",
        .summary = "Run a command in a new sandbox, and then delete the sandbox",
        .notes =
            "The server is the one that SPACE_API_URL, SPACE_DATA_PLANE_URL and SPACE_API_TOKEN\n"
            "name, or else the local one. CMD gets no standard input.\n\n"
            "The exit status is CMD's, or: 124 if it timed out, 125 if Berth failed, 126 if it\n"
            "cannot be executed, 127 if it was not found.\n",
        .group = SETTINGS_RUN,
        .usage_status = STATUS_RUN_FAILED,
        .function = verb_run,
    },
    {
        .name = "doctor",
        .summary = "Say what this host can do, what it lacks, and how to mend that",
        .notes = "Give it the flags that \"berth serve\" would get. It changes nothing.\n"
                 "The exit status is 1 if the server would not start.\n",
        .group = SETTINGS_SERVER,
        .usage_status = STATUS_USAGE,
        .function = verb_doctor,
    },
};

static void print_help(FILE *stream) {
    fputs("usage: berth VERB [FLAG...]\n\n"
          "Berth gives each task a microVM of its own.\n\n",
          stream);
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        fprintf(stream, "  %-8s %s\n", verbs[i].name, verbs[i].summary);
    fputs("\n\"berth VERB --help\" lists a verb's flags; \"berth --version\" prints the version.\n",
          stream);
}

static void print_verb_help(const struct verb *verb) {
    printf("usage: berth %s [FLAG...]", verb->name);
    if (verb->operands)
        printf(" [--] %s", verb->operands);
    printf("\n\n%s.\n\n%s\n", verb->summary, verb->notes);
    settings_print_help(verb->group, stdout);
}

static int read_arguments(const struct verb *verb, char *const *arguments,
                          struct settings *ret_settings, struct error *error) {
    TRY(settings_read(verb->group, arguments, ret_settings, error));
    if (ret_settings->help)
        return 0;

    const struct text_list *operands = &ret_settings->operands;
    if (verb->operands && operands->count == 0)
        return error_set(error, ERROR_INVALID, "%s is missing", verb->operands);
    if (!verb->operands && operands->count > 0)
        return error_set(error, ERROR_INVALID, "\"%s\" is not a flag", operands->items[0]);
    return 0;
}

static int perform(const struct verb *verb, char *const *arguments) {
    AUTO(settings_clear) struct settings settings = {0};
    struct error error = {0};
    if (read_arguments(verb, arguments, &settings, &error) < 0) {
        log_error("%s; see \"berth %s --help\"", error.message, verb->name);
        return verb->usage_status;
    }

    if (settings.help) {
        print_verb_help(verb);
        return EXIT_SUCCESS;
    }

    deadline_set_scale(settings.deadline_scale);
    return verb->function(&settings);
}

/* If one were closed, the next file to be opened would take its number and receive the output. */
static bool open_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return false;
    return true;
}

int main(int argc, char **argv) {
    if (!open_standard_streams())
        return EXIT_FAILURE;
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }

    if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (text_equal(argv[1], "--version")) {
        puts("berth " BERTH_VERSION);
        return EXIT_SUCCESS;
    }

    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
        if (text_equal(argv[1], verbs[i].name))
            return perform(&verbs[i], argv + 2);

    log_error("there is no verb \"%s\"; see \"berth --help\"", argv[1]);
    return STATUS_USAGE;
}
