#include "cli/template/progress.h"

#include "base/text.h"
#include "cli/settings.h"
#include "cli/text/activity.h"
#include "cli/text/table.h"

#define BAR "=============================="
#define DRAWING_INTERVAL 100
#define ERASE_LINE "\r\x1b[K"
#define BOLD "\x1b[1m"
#define PLAIN "\x1b[m"

/* How the server begins the line that announces a step. */
#define HEADING_START "["

static char *format_size(uint64_t size) {
    json_auto_t *value = json_integer((json_int_t)size);
    return cell_bytes(value);
}

struct progress progress_begin(const char *label, uint64_t size) {
    AUTO_FREE char *amount = format_size(size);
    AUTO_FREE char *line = text_format("uploading %s (%s)", label, amount);
    progress_print_line(line, stderr);
    return (struct progress){
        .size = size,
        .next_drawing = activity_can_draw_on(stderr) ? deadline_in(0) : DEADLINE_NEVER,
    };
}

void progress_advance(struct progress *progress, uint64_t bytes) {
    progress->done += bytes;
    if (progress->size == 0 || !deadline_passed(progress->next_drawing))
        return;

    double share = (double)progress->done / (double)progress->size;
    int width = (int)strlen(BAR);
    AUTO_FREE char *amount = format_size(progress->done);
    fprintf(stderr, ERASE_LINE "  [%-*.*s] %3.0f%%  %s", width, (int)(share * width), BAR,
            100 * share, amount);
    progress->next_drawing = deadline_in(DRAWING_INTERVAL);
}

void progress_end(const struct progress *progress) {
    if (progress->done > 0 && activity_can_draw_on(stderr))
        fputs(ERASE_LINE, stderr);
}

void progress_print_line(const char *line, FILE *stream) {
    AUTO_FREE char *text = text_duplicate(line);
    cell_make_harmless(text);
    bool is_bold = text_after(text, HEADING_START) && activity_can_draw_on(stream) &&
                   !settings_variable("NO_COLOR");
    activity_print(stream, "%s%s%s\n", is_bold ? BOLD : "", text, is_bold ? PLAIN : "");
}
