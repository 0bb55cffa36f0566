#include "vmm/vm_record.h"

#include "base/json.h"
#include "base/text.h"

#define RECORD "record.json"

static json_t *pack_process(const struct process *process) {
    return json_pack("{s:i, s:I}", "pid", process->pid, "start_time",
                     (json_int_t)process->start_time);
}

static bool unpack_process(json_t *object, struct process *ret_process) {
    json_int_t start_time = 0;
    int result =
        json_unpack(object, "{s:i, s:I}", "pid", &ret_process->pid, "start_time", &start_time);
    ret_process->start_time = (uint64_t)start_time;
    return result == 0;
}

int vm_record_write(const struct vm *vm, const struct host *host, struct error *error) {
    json_auto_t *record =
        json_pack("{s:s, s:s, s:I, s:o, s:o, s:o, s:o}", "boot_id", host->boot_id, "runtime",
                  vm->runtime->name, "memory_bytes", (json_int_t)vm->memory_bytes, "vmm",
                  pack_process(&vm->vmm), "keeper", pack_process(&vm->keeper), "gateway",
                  pack_process(&vm->gateway), "cgroups", json_from_text_list(&vm->cgroups));
    return json_file_write(vm->folder, RECORD, record, FILE_VOLATILE, error);
}

int vm_record_read(struct vm *vm, const struct host *host, struct error *error) {
    /* A record is replaced in one step, so only a power cut can have left a broken one. */
    json_auto_t *record = NULL;
    int result = json_file_read(vm->folder, RECORD, &record, error);
    if (result < 0 && result != -ERROR_NOT_FOUND && result != -ERROR_INVALID)
        return result;

    const char *boot_id = json_string_value(json_object_get(record, "boot_id"));
    if (!boot_id || !text_equal(boot_id, host->boot_id))
        return error_set(error, ERROR_NOT_FOUND, "there is no VM");

    vm->runtime = runtime_find(json_string_value(json_object_get(record, "runtime")) ?: "");
    vm->memory_bytes = (uint64_t)json_integer_value(json_object_get(record, "memory_bytes"));
    if (!vm->runtime || !unpack_process(json_object_get(record, "vmm"), &vm->vmm) ||
        !unpack_process(json_object_get(record, "keeper"), &vm->keeper) ||
        !unpack_process(json_object_get(record, "gateway"), &vm->gateway) ||
        !json_to_text_list(json_object_get(record, "cgroups"), &vm->cgroups))
        return error_set(error, ERROR_UNSUPPORTED, "%s/" RECORD " is from a newer Berth", vm->path);
    return 0;
}
