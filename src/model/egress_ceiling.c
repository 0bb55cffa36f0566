#include "model/egress_ceiling.h"

int egress_ceiling_from_json(const struct place *object, struct egress_ceiling *ret_ceiling,
                             struct error *error) {
    *ret_ceiling = (struct egress_ceiling){.exists = object->value != NULL};
    if (!object->value)
        return 0;

    TRY(place_object(object, KEYS("allow_public", "allow", "deny"), error));
    struct place allows_public = place_member(object, "allow_public");
    TRY(place_boolean(&allows_public, &ret_ceiling->allows_public, error));
    TRY(destination_list_from_member(object, "allow", DESTINATIONS_MAX, &ret_ceiling->allow,
                                     error));
    return destination_list_from_member(object, "deny", DESTINATIONS_MAX, &ret_ceiling->deny,
                                        error);
}

json_t *egress_ceiling_to_json(const struct egress_ceiling *ceiling) {
    if (!ceiling->exists)
        return NULL;
    return json_pack("{s:b, s:o, s:o}", "allow_public", ceiling->allows_public, "allow",
                     destination_list_to_json(&ceiling->allow), "deny",
                     destination_list_to_json(&ceiling->deny));
}

void egress_ceiling_clear(struct egress_ceiling *ceiling) {
    destination_list_clear(&ceiling->allow);
    destination_list_clear(&ceiling->deny);
    *ceiling = (struct egress_ceiling){0};
}
