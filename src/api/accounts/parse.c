#include "api/accounts/parse.h"

#include "base/text.h"

typedef int text_check(const char *text, const char *field, struct error *error);

static int parse_id(const struct place *place, char ret_text[ID_TEXT_SIZE], struct error *error) {
    const char *text = NULL;
    *ret_text = '\0';
    if (!place->value)
        return 0;
    TRY(place_string(place, &text, error));
    return id_parse("", place->name, text, ret_text, error);
}

static int parse_optional(const struct place *root, const char *key, text_check *check, char *text,
                          size_t size, struct error *error) {
    struct place place = place_member(root, key);
    if (!place.value) {
        if (json_object_get(root->value, key))
            *text = '\0';
        return 0;
    }

    AUTO_FREE char *given = NULL;
    TRY(place_optional_text(&place, LOGO_URL_SIZE - 1, &given, error));
    TRY(check(given, key, error));
    text_copy(text, size, given);
    return 0;
}

static int parse_rate_limit(const struct place *place, struct rate_limit *ret_limit,
                            struct error *error) {
    *ret_limit = (struct rate_limit){0};
    if (!place->value)
        return 0;

    struct place rate = place_member(place, "requests_per_second");
    struct place burst = place_member(place, "burst");
    TRY(place_object(place, KEYS("requests_per_second", "burst"), error));
    if (!rate.value)
        return field_wrong_shape(error, rate.name, "is required, as an integer");
    TRY(place_integer(&rate, 1, RATE_MAX, &ret_limit->per_second, error));
    ret_limit->burst = ret_limit->per_second;
    return place_integer(&burst, 1, RATE_MAX, &ret_limit->burst, error);
}

int account_parse_organisation(json_t *body, struct organisation *organisation,
                               struct error *error) {
    struct place root = place_root(body, "");
    struct place name = place_member(&root, "name");
    struct place slug = place_member(&root, "slug");
    struct place parent = place_member(&root, "parent_id");
    struct place rate_limit = place_member(&root, "rate_limit");
    bool is_new = !*organisation->id.text;
    TRY(place_object(&root,
                     KEYS("name", "slug", "parent_id", "theme_primary", "theme_secondary",
                          "logo_url", "rate_limit"),
                     error));

    if (is_new || name.value)
        TRY(place_text(&name, organisation->name, sizeof organisation->name, error));
    if (is_new || slug.value)
        TRY(place_text(&slug, organisation->slug, sizeof organisation->slug, error));
    TRY(slug_check(organisation->slug, slug.name, error));
    if (json_object_get(body, parent.name))
        TRY(parse_id(&parent, organisation->parent.text, error));
    if (json_object_get(body, rate_limit.name))
        TRY(parse_rate_limit(&rate_limit, &organisation->rate_limit, error));

    TRY(parse_optional(&root, "theme_primary", colour_check, organisation->theme_primary,
                       COLOUR_SIZE, error));
    TRY(parse_optional(&root, "theme_secondary", colour_check, organisation->theme_secondary,
                       COLOUR_SIZE, error));
    return parse_optional(&root, "logo_url", logo_url_check, organisation->logo_url, LOGO_URL_SIZE,
                          error);
}

int account_parse_password(const struct place *place, const char **ret_password,
                           struct error *error) {
    TRY(place_string(place, ret_password, error));
    return password_check(*ret_password, strlen(*ret_password), place->name, error);
}

static int parse_role(const struct place *place, struct user_change *change, struct error *error) {
    change->role = TRY(place_word(place, role_names, ROLE_COUNT, error));
    change->sets_role = true;
    return 0;
}

/* A new user may lack a password, and then acts only through keys. */
static int parse_user(json_t *body, bool is_new, struct user_change *change, struct error *error) {
    struct place root = place_root(body, "");
    struct place email = place_member(&root, "email");
    struct place name = place_member(&root, "display_name");
    struct place role = place_member(&root, "role");
    struct place password = place_member(&root, "password");
    TRY(place_object(&root, KEYS("email", "display_name", "role", "password"), error));

    if (is_new || email.value) {
        TRY(place_text(&email, change->email, sizeof change->email, error));
        TRY(email_normalize(change->email, email.name, error));
    }
    if (is_new || name.value)
        TRY(place_text(&name, change->display_name, sizeof change->display_name, error));
    if (is_new || role.value)
        TRY(parse_role(&role, change, error));
    return password.value ? account_parse_password(&password, &change->password, error) : 0;
}

int account_parse_new_user(json_t *body, struct user_change *change, struct error *error) {
    return parse_user(body, true, change, error);
}

int account_parse_user_change(json_t *body, struct user_change *change, struct error *error) {
    return parse_user(body, false, change, error);
}

int account_parse_role(json_t *body, struct user_change *change, struct error *error) {
    struct place root = place_root(body, "");
    struct place role = place_member(&root, "role");
    TRY(place_object(&root, KEYS("role"), error));
    return parse_role(&role, change, error);
}

int account_parse_key(json_t *body, struct api_key *key, struct error *error) {
    struct place root = place_root(body, "");
    struct place name = place_member(&root, "name");
    struct place user = place_member(&root, "user_id");
    struct place surfaces = place_member(&root, "allowed_surfaces");
    TRY(place_object(&root, KEYS("name", "user_id", "allowed_surfaces"), error));
    TRY(place_text(&name, key->name, sizeof key->name, error));
    TRY(parse_id(&user, key->user.text, error));

    size_t count =
        surfaces.value ? (size_t)TRY(place_array(&surfaces, 1, SURFACE_COUNT, error)) : 0;
    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(&surfaces, i);
        int surface = TRY(place_word(&item, surface_names, SURFACE_COUNT, error));
        key->surfaces |= SURFACE_BIT(surface);
    }
    return 0;
}
