#include "api/space/port_urls.h"

#include "base/text.h"
#include "model/exposure.h"
#include "model/host_name.h"

int port_urls_check_domain(const char *domain, struct error *error) {
    AUTO_FREE char *longest =
        port_host_format((struct sandbox_id[]){sandbox_id_generate()}, UINT16_MAX, domain);
    struct host_name name;
    if (!host_name_parse(longest, strlen(longest), &name) || strcasecmp(name.text, longest) != 0)
        return error_set(error, ERROR_INVALID,
                         "the domain for ports is \"%s\"; write it like sandboxes.example.com, "
                         "with no scheme, star, port or final dot",
                         domain);
    return 0;
}

const char *port_urls_domain(const struct space *space) {
    return space->port_domain ?: "localhost";
}

bool port_urls_are_secure(const struct space *space) {
    return text_after(space->attach_url_prefix, "https://") != NULL;
}

/* What follows the public URL's scheme; "" if there is no such URL. */
static const char *public_authority(const struct space *space) {
    const char *slashes = strstr(space->attach_url_prefix, "//");
    return slashes ? slashes + 2 : "";
}

const char *port_urls_outer_path(const struct space *space) {
    return strchrnul(public_authority(space), '/');
}

char *port_url_by_path(const struct space *space, const struct sandbox_id *id, uint16_t port) {
    return text_format("%s" PUBLIC_PORTS_PATH "%s/%u/", space->attach_url_prefix, id->text, port);
}

char *port_url_by_host(const struct space *space, const struct sandbox_id *id, uint16_t port) {
    const char *listener = space->data_plane_origin;
    const char *public = public_authority(space);
    if (*public ? !space->port_domain : !listener)
        return NULL;

    AUTO_FREE char *authority =
        *public ? text_from_bytes(public, strcspn(public, "/")) : text_duplicate(listener);
    const char *colon = strrchr(authority, ':');
    AUTO_FREE char *host = port_host_format(id, port, port_urls_domain(space));
    return text_format("%s://%s%s/", port_urls_are_secure(space) ? "https" : "http", host,
                       colon && !strchr(colon, ']') ? colon : "");
}
