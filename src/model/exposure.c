#include "model/exposure.h"

#include <ctype.h>

#include "base/text.h"
#include "model/field.h"

#define ID_PREFIX_LENGTH (sizeof "sbx" - 1)

int exposure_admit(const struct exposure *exposure, bool anonymous, struct error *error) {
    if (anonymous && !(exposure->open && exposure->public))
        return error_set_detail(error, ERROR_NOT_FOUND, "reason", "port_not_public",
                                "there is no such public port");
    if (!exposure->open)
        return error_set_detail(error, ERROR_CONFLICT, "reason", "port_not_open",
                                "port %u has been closed; open it again to reach it",
                                exposure->port);
    return 0;
}

int port_check(const char *field, int64_t number, uint16_t *ret_port, struct error *error) {
    if (number < 1 || number > UINT16_MAX)
        return field_invalid(error, field, "must be a number from 1 to %d", UINT16_MAX);
    *ret_port = (uint16_t)number;
    return 0;
}

int port_parse(const char *text, uint16_t *ret_port, struct error *error) {
    uint64_t number = 0;
    bool valid = text_to_unsigned(text, UINT16_MAX, &number);
    return port_check("port", valid ? (int64_t)number : 0, ret_port, error);
}

char *port_host_format(const struct sandbox_id *id, uint16_t port, const char *domain) {
    return text_format("%u-sbx-%s.%s", port, id->text + ID_PREFIX_LENGTH + 1, domain);
}

bool port_host_parse(const char *host, const char *domain, struct sandbox_id *ret_id,
                     uint16_t *ret_port) {
    AUTO_FREE char *name = text_from_bytes(host, strcspn(host, ":"));
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    char *rest = name;
    const char *port = strsep(&rest, "-");
    char *id = strsep(&rest, ".");
    if (!rest || strcasecmp(rest, domain) != 0)
        return false;

    if (text_after(id, "sbx-"))
        id[ID_PREFIX_LENGTH] = '_';
    return port_parse(port, ret_port, NULL) >= 0 && sandbox_id_parse(id, ret_id, NULL) >= 0;
}
