/* Destinations: what the lists of a network policy, a profile and the operator's settings hold. */
#pragma once

#include "model/address.h"
#include "model/host_name.h"
#include "model/place.h"

#define DESTINATIONS_MAX 1024 /* in one list as it is given */

enum destination_kind {
    DESTINATION_IP,
    DESTINATION_CIDR,
    DESTINATION_DOMAIN,
    DESTINATION_WILDCARD,
    DESTINATION_KIND_COUNT,
};

struct destination {
    enum destination_kind kind;
    struct address_range range; /* of IP and CIDR */
    struct host_name name;      /* of DOMAIN, and of WILDCARD without its "*." */
    uint16_t port;              /* 0 for any */
};

struct destination_text {
    char text[HOST_NAME_LENGTH_MAX + 16];
};

/* The short form, for flags and messages: "a.test", "*.a.test", "192.0.2.1" or "192.0.2.0/24", with
 * an optional ":port", before which IPv6 goes in brackets. */
int destination_parse(const char *text, struct destination *ret_destination, struct error *error);
struct destination_text destination_format(const struct destination *destination);

static inline bool destination_is_name(const struct destination *destination) {
    return destination->kind == DESTINATION_DOMAIN || destination->kind == DESTINATION_WILDCARD;
}

/* These leave the port aside. A name never covers an address, nor an address a name. */
bool destination_covers_name(const struct destination *destination, const struct host_name *name);
bool destination_covers_address(const struct destination *destination,
                                const struct address *address);

/* Zeroed, it is empty. */
struct destination_list {
    struct destination *items;
    size_t count;
};

void destination_list_add(struct destination_list *list, const struct destination *destination);
void destination_list_add_all(struct destination_list *list, const struct destination_list *more);

/* Adds the fewest ranges that make up `range` without the addresses in `holes`, whose ports are
 * left aside. False if the list would then have over DESTINATIONS_MAX. */
bool destination_list_add_remainder(struct destination_list *list,
                                    const struct address_range *range,
                                    const struct destination_list *holes);

bool destination_list_has_names(const struct destination_list *list);

/* The first that covers the name or the address at that port, or NULL. Nothing covers NULL. */
const struct destination *destination_list_find_name(const struct destination_list *list,
                                                     const struct host_name *name, uint16_t port);
const struct destination *destination_list_find_address(const struct destination_list *list,
                                                        const struct address *address,
                                                        uint16_t port);

/* Appends an array of at most `most`; NULL is an empty one. Errors name the place, starting with
 * `field`. */
int destination_list_from_json(json_t *array, const char *field, size_t most,
                               struct destination_list *list, struct error *error);
int destination_list_from_member(const struct place *object, const char *key, size_t most,
                                 struct destination_list *list, struct error *error);
json_t *destination_list_to_json(const struct destination_list *list);

void destination_list_clear(struct destination_list *list);
DEFINE_AUTO_VALUE(struct destination_list, destination_list_clear)
