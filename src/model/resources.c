#include "model/resources.h"

#include "base/text.h"
#include "model/field.h"

static const struct dimension {
    const char *name;
    size_t offset;
    uint32_t min;
    uint32_t max;
    uint32_t fallback;
} dimensions[] = {
    {"vcpu", offsetof(struct resources, vcpu), 1, 32, 1},
    {"memory_mib", offsetof(struct resources, memory_mib), 128, 8192, 512},
    {"disk_mib", offsetof(struct resources, disk_mib), 1, 131072, 10240},
};

static uint32_t *member(struct resources *resources, const struct dimension *dimension) {
    return (uint32_t *)((uint8_t *)resources + dimension->offset);
}

int resources_set(struct resources *resources, const char *name, int64_t value,
                  struct error *error) {
    AUTO_FREE char *field = text_format("resources.%s", name);
    for (size_t i = 0; i < ARRAY_SIZE(dimensions); i++) {
        const struct dimension *dimension = &dimensions[i];
        if (!text_equal(dimension->name, name))
            continue;
        if (value < dimension->min || value > dimension->max)
            return field_invalid(error, field, "must be from %u to %u", dimension->min,
                                 dimension->max);
        *member(resources, dimension) = (uint32_t)value;
        return 0;
    }
    return field_invalid(error, field, "is not a resource");
}

struct resources resources_with_defaults(struct resources requested) {
    for (size_t i = 0; i < ARRAY_SIZE(dimensions); i++)
        if (*member(&requested, &dimensions[i]) == 0)
            *member(&requested, &dimensions[i]) = dimensions[i].fallback;
    return requested;
}
