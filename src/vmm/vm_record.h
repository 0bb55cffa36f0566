/* A VM's record.json. It need not survive a power cut, since the VM does not. */
#pragma once

#include "vmm/vm.h"

int vm_record_write(const struct vm *vm, const struct host *host, struct error *error);

/* ERROR_NOT_FOUND if there is none from this boot of the host. */
int vm_record_read(struct vm *vm, const struct host *host, struct error *error);
