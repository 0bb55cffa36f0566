#include "node/machine.h"

#include "base/json.h"
#include "base/text.h"

#define MACHINE_FILE "machine.json"

/* Raise it when a runtime's devices, or the files of a saved VM, change. */
#define MACHINE_FORMAT 1

enum role {
    ROLE_GENERATION,
    ROLE_TEMPLATE,
    ROLE_ORIGIN
};

#define TEXT_MEMBER(key, member, role) \
    {key, offsetof(struct machine, member), sizeof((struct machine *)NULL)->member, role}

static const struct text_member {
    const char *key;
    size_t offset;
    size_t size;
    enum role role;
} text_members[] = {
    TEXT_MEMBER("runtime", runtime, ROLE_GENERATION),
    TEXT_MEMBER("accelerator", accelerator, ROLE_GENERATION),
    TEXT_MEMBER("version", version, ROLE_GENERATION),
    TEXT_MEMBER("cpu", cpu, ROLE_GENERATION),
    TEXT_MEMBER("host_kernel", host_kernel, ROLE_GENERATION),
    TEXT_MEMBER("guest_kernel", kernel.release, ROLE_GENERATION),
    TEXT_MEMBER("kernel", kernel.image.text, ROLE_GENERATION),
    TEXT_MEMBER("initramfs", kernel.initramfs.text, ROLE_GENERATION),
    TEXT_MEMBER("modules", kernel.modules.text, ROLE_GENERATION),
    TEXT_MEMBER("authority", authority.text, ROLE_GENERATION),
    TEXT_MEMBER("root", root.text, ROLE_TEMPLATE),
    TEXT_MEMBER("manifest", manifest.text, ROLE_TEMPLATE),
    TEXT_MEMBER("volumes", volumes, ROLE_TEMPLATE),
    TEXT_MEMBER("base", base.text, ROLE_ORIGIN),
};

#define FOR_EACH_TEXT_MEMBER(member)                      \
    for (const struct text_member *member = text_members; \
         member < text_members + ARRAY_SIZE(text_members); member++)

static char *text_of(const struct machine *machine, const struct text_member *member) {
    return (char *)machine + member->offset;
}

int machine_write(int folder, const struct machine *machine, enum file_durability durability,
                  struct error *error) {
    const struct resources *size = &machine->resources;
    json_auto_t *object = json_pack("{s:i, s:b, s:i, s:i, s:i}", "format", MACHINE_FORMAT,
                                    "network", machine->network, "vcpu", size->vcpu, "memory_mib",
                                    size->memory_mib, "disk_mib", size->disk_mib);
    FOR_EACH_TEXT_MEMBER(member) {
        json_object_set_new(object, member->key, json_string(text_of(machine, member)));
    }
    return json_file_write(folder, MACHINE_FILE, object, durability, error);
}

int machine_read(int directory, const char *folder, struct machine *ret_machine,
                 struct error *error) {
    AUTO_FREE char *path = text_format("%s/" MACHINE_FILE, folder);
    json_auto_t *object = NULL;
    TRY(json_file_read(directory, path, &object, error));
    if (json_integer_value(json_object_get(object, "format")) > MACHINE_FORMAT)
        return error_set(error, ERROR_UNSUPPORTED, "%s was written by a newer Berth", path);

    /* A Berth that had no built templates, or no volumes, did not write these. */
    json_object_update_missing_new(object, json_pack("{s:s, s:s}", "manifest", "", "volumes", ""));

    *ret_machine = (struct machine){0};
    struct resources *size = &ret_machine->resources;
    int network = 0;
    bool whole =
        json_unpack(object, "{s:b, s:i, s:i, s:i}", "network", &network, "vcpu", &size->vcpu,
                    "memory_mib", &size->memory_mib, "disk_mib", &size->disk_mib) == 0;
    ret_machine->network = network;
    FOR_EACH_TEXT_MEMBER(member) {
        whole &= json_copy_text(object, member->key, text_of(ret_machine, member), member->size);
    }
    return whole ? 0 : error_set(error, ERROR_INVALID, "%s is damaged", path);
}

int machine_remove(const char *folder, struct error *error) {
    AUTO_CLOSE int fd = TRY(directory_open(AT_FDCWD, folder, error));
    TRY(file_remove_tree(fd, MACHINE_FILE, error));
    return file_sync(fd, ".", error);
}

bool machine_matches(const struct machine *a, const struct machine *b, bool any_size) {
    FOR_EACH_TEXT_MEMBER(member) {
        bool counts =
            member->role == ROLE_GENERATION || (member->role == ROLE_TEMPLATE && !any_size);
        if (counts && !text_equal(text_of(a, member), text_of(b, member)))
            return false;
    }
    return a->network == b->network &&
           (any_size || memcmp(&a->resources, &b->resources, sizeof a->resources) == 0);
}

struct digest machine_generation(const struct machine *machine) {
    struct digest_stream stream = {0};
    FOR_EACH_TEXT_MEMBER(member) {
        const char *text = text_of(machine, member);
        if (member->role == ROLE_GENERATION)
            digest_stream_add(&stream, text, strlen(text) + 1);
    }
    digest_stream_add(&stream, machine->network ? "1" : "0", 1);
    return digest_stream_finish(&stream);
}
