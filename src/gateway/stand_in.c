#include "gateway/stand_in.h"

#include "base/text.h"
#include "base/thread.h"
#include "model/egress.h"

struct entry {
    char *name;
    struct address address;
    uint64_t asked; /* the value of `questions` when it last was */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry entries[STAND_INS_KEPT];
static size_t entry_count;
static uint64_t questions;

static struct address_range whole_range(void) {
    struct address_range range = {0};
    address_range_parse(EGRESS_STAND_IN_RANGE, &range);
    return range;
}

/* FNV-1a. The last byte is never 0 or 255, which some programs refuse. */
static struct address derive(const struct host_name *name, uint32_t attempt) {
    uint32_t hash = 2166136261U;
    for (const char *at = name->text; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 16777619U;

    struct address_range range = whole_range();
    uint32_t networks = 1U << (120 - range.prefix);
    uint32_t index = (hash + attempt) % (networks * 254);
    range.first.bytes[13] |= (uint8_t)(index / 254 >> 8);
    range.first.bytes[14] |= (uint8_t)(index / 254);
    range.first.bytes[15] = (uint8_t)(index % 254 + 1);
    return range.first;
}

static struct entry *find_address(const struct address *address) {
    for (size_t i = 0; i < entry_count; i++)
        if (address_equal(&entries[i].address, address))
            return &entries[i];
    return NULL;
}

static struct entry *find_or_add_name(const struct host_name *name) {
    struct entry *stalest = entries;
    for (size_t i = 0; i < entry_count; i++) {
        if (text_equal(entries[i].name, name->text))
            return &entries[i];
        if (entries[i].asked < stalest->asked)
            stalest = &entries[i];
    }

    struct address address = derive(name, 0);
    for (uint32_t attempt = 1; find_address(&address); attempt++)
        address = derive(name, attempt);

    struct entry *entry = entry_count < STAND_INS_KEPT ? &entries[entry_count++] : stalest;
    free(entry->name);
    *entry = (struct entry){.name = text_duplicate(name->text), .address = address};
    return entry;
}

struct address stand_in_assign(const struct host_name *name) {
    LOCK_SCOPE(&lock);
    struct entry *entry = find_or_add_name(name);
    entry->asked = ++questions;
    return entry->address;
}

bool stand_in_is(const struct address *address) {
    struct address_range range = whole_range();
    return address_range_contains(&range, address);
}

bool stand_in_find(const struct address *address, struct host_name *ret_name) {
    LOCK_SCOPE(&lock);
    const struct entry *entry = find_address(address);
    return entry && text_copy(ret_name->text, sizeof ret_name->text, entry->name);
}

bool stand_in_find_listed(const struct address *address, const struct destination_list *list,
                          struct host_name *ret_name) {
    for (size_t i = 0; i < list->count; i++) {
        struct address derived = derive(&list->items[i].name, 0);
        if (list->items[i].kind == DESTINATION_DOMAIN && address_equal(&derived, address)) {
            *ret_name = list->items[i].name;
            return true;
        }
    }
    return false;
}
