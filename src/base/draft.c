#include "base/draft.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/random.h"
#include "base/text.h"

struct draft_name draft_name_generate(void) {
    struct draft_name name = {DRAFT_PREFIX};
    uint8_t bytes[(sizeof name.text - sizeof DRAFT_PREFIX) / 2];
    random_fill(bytes, sizeof bytes);
    hex_encode(bytes, sizeof bytes, name.text + strlen(DRAFT_PREFIX));
    return name;
}

int draft_begin(int folder, mode_t mode, struct draft *ret_draft, struct error *error) {
    struct draft_name name = draft_name_generate();
    int fd = openat(folder, name.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return error_system(error, "cannot make a file in its folder");

    *ret_draft = (struct draft){folder, fd, name};
    return 0;
}

int draft_commit(struct draft *draft, const char *name, struct error *error) {
    if (renameat(draft->folder, draft->name.text, draft->folder, name) < 0)
        return error_system(error, "cannot put it in place");
    draft->name = (struct draft_name){0};
    return 0;
}

void draft_discard(struct draft *draft) {
    if (*draft->name.text)
        unlinkat(draft->folder, draft->name.text, 0);
    close_fd(&draft->fd);
    *draft = DRAFT_EMPTY;
}
