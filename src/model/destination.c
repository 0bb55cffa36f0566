#include "model/destination.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

static const struct {
    const char *key;
    const char *form;
} kinds[DESTINATION_KIND_COUNT] = {
    [DESTINATION_IP] = {"ip", "an address such as 192.0.2.1"},
    [DESTINATION_CIDR] = {"cidr", "a range such as 192.0.2.0/24"},
    [DESTINATION_DOMAIN] = {"domain", HOST_NAME_FORM},
    [DESTINATION_WILDCARD] = {"wildcard_domain", "\"*.\" and " HOST_NAME_FORM},
};

static bool parse_as(enum destination_kind kind, const char *text, struct destination *ret) {
    *ret = (struct destination){.kind = kind};
    switch (kind) {
    case DESTINATION_IP:
        ret->range.prefix = 8 * sizeof(struct address);
        return address_parse(text, &ret->range.first);
    case DESTINATION_CIDR:
        return address_range_parse(text, &ret->range);
    case DESTINATION_WILDCARD:
        text = text_after(text, "*.");
        return text && host_name_parse(text, strlen(text), &ret->name);
    default:
        return host_name_parse(text, strlen(text), &ret->name);
    }
}

int destination_parse(const char *text, struct destination *ret_destination, struct error *error) {
    AUTO_FREE char *copy = text_duplicate(text);
    char *host = copy;
    char *colon = strrchr(copy, ':');
    if (colon && *copy == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        host++;
    } else if (colon != strchr(copy, ':')) {
        colon = NULL;
    }

    uint64_t port = 0;
    if (colon) {
        *colon = '\0';
        if (!text_to_unsigned(colon + 1, UINT16_MAX, &port) || port == 0)
            port = UINT64_MAX;
    }

    for (enum destination_kind kind = 0; port <= UINT16_MAX && kind < DESTINATION_KIND_COUNT;
         kind++)
        if (parse_as(kind, host, ret_destination)) {
            ret_destination->port = (uint16_t)port;
            return 0;
        }
    return error_set(error, ERROR_INVALID,
                     "\"%.300s\" is not a destination such as example.com, *.example.com, "
                     "example.com:22, 192.0.2.1 or 192.0.2.0/24",
                     text);
}

static struct destination_text format_host(const struct destination *destination) {
    struct destination_text result;
    if (destination_is_name(destination))
        snprintf(result.text, sizeof result.text, "%s%s",
                 destination->kind == DESTINATION_WILDCARD ? "*." : "", destination->name.text);
    else if (destination->kind == DESTINATION_IP)
        text_copy(result.text, sizeof result.text, address_format(&destination->range.first).text);
    else
        text_copy(result.text, sizeof result.text, address_range_format(&destination->range).text);
    return result;
}

struct destination_text destination_format(const struct destination *destination) {
    struct destination_text result = format_host(destination);
    if (destination->port) {
        AUTO_FREE char *text = text_format(strchr(result.text, ':') ? "[%s]:%u" : "%s:%u",
                                           result.text, destination->port);
        text_copy(result.text, sizeof result.text, text);
    }
    return result;
}

bool destination_covers_name(const struct destination *destination, const struct host_name *name) {
    if (destination->kind == DESTINATION_WILDCARD)
        return host_name_is_below(name, &destination->name);
    return destination->kind == DESTINATION_DOMAIN && host_name_equal(name, &destination->name);
}

bool destination_covers_address(const struct destination *destination,
                                const struct address *address) {
    return !destination_is_name(destination) &&
           address_range_contains(&destination->range, address);
}

void destination_list_add(struct destination_list *list, const struct destination *destination) {
    list->items = memory_resize(list->items, list->count + 1, sizeof *destination);
    list->items[list->count++] = *destination;
}

void destination_list_add_all(struct destination_list *list, const struct destination_list *more) {
    for (size_t i = 0; i < more->count; i++)
        destination_list_add(list, &more->items[i]);
}

bool destination_list_add_remainder(struct destination_list *list,
                                    const struct address_range *range,
                                    const struct destination_list *holes) {
    bool is_whole = true;
    for (size_t i = 0; i < holes->count; i++) {
        const struct destination *hole = &holes->items[i];
        if (destination_covers_address(hole, &range->first) && hole->range.prefix <= range->prefix)
            return true;
        is_whole &= destination_is_name(hole) || !address_range_contains(range, &hole->range.first);
    }
    if (is_whole) {
        destination_list_add(list, &(struct destination){DESTINATION_CIDR, .range = *range});
        return list->count <= DESTINATIONS_MAX;
    }

    struct address_range halves[2];
    address_range_halve(range, halves);
    return destination_list_add_remainder(list, &halves[0], holes) &&
           destination_list_add_remainder(list, &halves[1], holes);
}

bool destination_list_has_names(const struct destination_list *list) {
    for (size_t i = 0; i < list->count; i++)
        if (destination_is_name(&list->items[i]))
            return true;
    return false;
}

static bool covers_port(const struct destination *destination, uint16_t port) {
    return destination->port == 0 || destination->port == port;
}

const struct destination *destination_list_find_name(const struct destination_list *list,
                                                     const struct host_name *name, uint16_t port) {
    for (size_t i = 0; name && i < list->count; i++)
        if (covers_port(&list->items[i], port) && destination_covers_name(&list->items[i], name))
            return &list->items[i];
    return NULL;
}

const struct destination *destination_list_find_address(const struct destination_list *list,
                                                        const struct address *address,
                                                        uint16_t port) {
    for (size_t i = 0; address && i < list->count; i++)
        if (covers_port(&list->items[i], port) &&
            destination_covers_address(&list->items[i], address))
            return &list->items[i];
    return NULL;
}

static int read_destination(const struct place *object, struct destination *ret_destination,
                            struct error *error) {
    TRY(place_object(object, KEYS("ip", "cidr", "domain", "wildcard_domain", "port"), error));

    size_t found = 0;
    for (enum destination_kind kind = 0; kind < DESTINATION_KIND_COUNT; kind++) {
        struct place member = place_member(object, kinds[kind].key);
        if (!member.value)
            continue;

        struct destination_text given;
        TRY(place_text(&member, given.text, sizeof given.text, error));
        if (!parse_as(kind, given.text, ret_destination))
            return place_invalid(error, &member, "must be %s, not \"%s\"", kinds[kind].form,
                                 given.text);
        found++;
    }
    if (found != 1)
        return place_invalid(error, object,
                             "must have exactly one of ip, cidr, domain and wildcard_domain");

    struct place port = place_member(object, "port");
    return place_port(&port, &ret_destination->port, error);
}

int destination_list_from_json(json_t *array, const char *field, size_t most,
                               struct destination_list *list, struct error *error) {
    struct place place = place_root(array, field);
    size_t count = (size_t)TRY(place_array(&place, 0, most, error));
    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(&place, i);
        struct destination destination;
        TRY(read_destination(&item, &destination, error));
        destination_list_add(list, &destination);
    }
    return 0;
}

int destination_list_from_member(const struct place *object, const char *key, size_t most,
                                 struct destination_list *list, struct error *error) {
    struct place member = place_member(object, key);
    return destination_list_from_json(member.value, member.name, most, list, error);
}

json_t *destination_list_to_json(const struct destination_list *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const struct destination *item = &list->items[i];
        json_array_append_new(array, json_pack("{s:s, s:o*}", kinds[item->kind].key,
                                               format_host(item).text, "port",
                                               item->port ? json_integer(item->port) : NULL));
    }
    return array;
}

void destination_list_clear(struct destination_list *list) {
    free(TAKE_STRUCT(*list).items);
}
