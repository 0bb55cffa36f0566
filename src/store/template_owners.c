#include "store/template_owners.h"

#include "store/database.h"

const struct organisation_id *template_owner(void) {
    static const struct organisation_id managing = {MANAGING_ORGANISATION_TEXT};
    return scope_organisation() ?: &managing;
}

bool template_owner_is_tenant(void) {
    return !text_equal(template_owner()->text, MANAGING_ORGANISATION_TEXT);
}

int store_erase_templates(struct store *store, const struct organisation_id *organisation,
                          struct error *error) {
    static const char *const statements[] = {
        "DELETE FROM builds WHERE organisation = $1",
        "DELETE FROM build_reservations WHERE organisation = $1",
        "DELETE FROM upload_keys WHERE organisation = $1",
        ("DELETE FROM template_tags"
         " WHERE name IN (SELECT name FROM template_releases WHERE organisation = $1)"),
        "DELETE FROM template_releases WHERE organisation = $1",
        "DELETE FROM templates WHERE organisation = $1",
    };
    for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
        TRY(database_run(store, statements[i], VALUES(text_value(organisation->text)), error));
    return 0;
}

int store_has_template_owner(struct store *store, const struct organisation_id *organisation,
                             struct error *error) {
    return database_count(store, "SELECT count(*) FROM organisations WHERE id = $1",
                          VALUES(text_value(organisation->text)), error);
}
