#include "vmm/monitor.h"

#include "base/text.h"

static const struct monitor_driver *const drivers[] = {&firecracker_monitor, &qemu_monitor};

const struct monitor_driver *monitor_driver_find(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
        if (text_equal(drivers[i]->name, name))
            return drivers[i];
    return NULL;
}
