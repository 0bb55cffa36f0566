#include "tool/owners.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "tool/tool.h"
#include "wire/files.h"

#define DATABASE_SIZE_MAX (4 * MIB)

/* Both files have lines that start "name:password:id". */
struct database {
    const char *path;
    bool loaded;
    struct buffer text;
    struct owner {
        uint64_t id;
        const char *name;
    } *owners;
    size_t count;
};

static void add_line(struct database *database, char *line) {
    char *name = strsep(&line, ":");
    strsep(&line, ":");
    const char *number = strsep(&line, ":");

    uint64_t id = 0;
    if (!number || !text_to_unsigned(number, UINT32_MAX, &id) || strlen(name) > WIRE_OWNER_NAME_MAX)
        return;
    text_make_printable(name);
    database->owners = memory_resize(database->owners, database->count + 1, sizeof(struct owner));
    database->owners[database->count++] = (struct owner){id, name};
}

static void load(struct database *database) {
    database->loaded = true;
    AUTO_CLOSE int fd = path_open_regular(database->path, O_RDONLY, NULL);
    off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    database->text = BUFFER_WITH_LIMIT(DATABASE_SIZE_MAX);
    uint8_t *room = size > 0 ? buffer_reserve(&database->text, (size_t)size) : NULL;
    if (!room || file_read_at(fd, room, (size_t)size, 0, NULL) < 0)
        return;

    buffer_commit(&database->text, (size_t)size);
    for (char *rest = (char *)room; rest;)
        add_line(database, strsep(&rest, "\n"));
}

static const char *name_of(struct database *database, uint64_t id) {
    if (!database->loaded)
        load(database);
    for (size_t i = 0; i < database->count; i++)
        if (database->owners[i].id == id)
            return database->owners[i].name;
    return "";
}

const char *owner_user_name(uid_t uid) {
    static struct database users = {.path = "/etc/passwd"};
    return name_of(&users, uid);
}

const char *owner_group_name(gid_t gid) {
    static struct database groups = {.path = "/etc/group"};
    return name_of(&groups, gid);
}
