#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/verbs.h"
#include "cli/verbs/confined_tar.h"

static void print_help(FILE *stream) {
    fputs("usage: berth VERB [FLAG...] [OPERAND...]\n\n"
          "Berth gives each task a microVM of its own.\n",
          stream);
    verb_print_list(NULL, stream);
    fputs("\nA SANDBOX or a SNAPSHOT is its id, the start of its id, or its name or label.\n"
          "The server is the one that SPACE_API_URL, SPACE_DATA_PLANE_URL and SPACE_API_TOKEN\n"
          "name, or else the local one.\n\n"
          "\"berth VERB --help\" lists a verb's flags; \"berth --version\" prints the version.\n",
          stream);
}

static bool asks_for_help(const char *word) {
    return word && (text_equal(word, "--help") || text_equal(word, "-h"));
}

static int perform(const struct verb *verb, char *const *arguments) {
    AUTO(settings_clear) struct settings settings = {0};
    struct error error = {0};
    if (verb_read_arguments(verb, arguments, &settings, &error) < 0) {
        log_error("%s; see \"berth %s --help\"", error.message, verb->name);
        return verb->passes_status ? STATUS_RUN_FAILED : STATUS_USAGE;
    }

    if (settings.help) {
        verb_print_help(verb);
        return EXIT_SUCCESS;
    }

    deadline_set_scale(settings.deadline_scale);
    return verb->request ? invocation_perform(verb, &settings) : verb->perform(&settings);
}

/* `word` follows the family's name, and may be NULL. */
static int explain_family(const char *family, const char *word) {
    bool asked = asks_for_help(word);
    FILE *stream = asked ? stdout : stderr;
    if (word && !asked)
        log_error("there is no verb \"%s %s\"", family, word);

    fprintf(stream, "usage: berth %s VERB [FLAG...] [OPERAND...]\n\n", family);
    verb_print_list(family, stream);
    return asked ? EXIT_SUCCESS : STATUS_USAGE;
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

    if (text_equal(argv[1], CONFINED_TAR_ARGUMENT))
        confined_tar_serve();
    if (asks_for_help(argv[1])) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (text_equal(argv[1], "--version")) {
        puts("berth " BERTH_VERSION);
        return EXIT_SUCCESS;
    }

    char *const *arguments = argv + 1;
    const struct verb *verb = verb_take(&arguments);
    if (verb)
        return perform(verb, arguments);

    AUTO_FREE char *family = verb_take_family(&arguments);
    if (family)
        return explain_family(family, *arguments);

    log_error("there is no verb \"%s\"; see \"berth --help\"", argv[1]);
    return STATUS_USAGE;
}
