#include "oci/reference.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "model/address.h"

#define LOWERCASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define WORD LOWERCASE_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"

bool image_digest_parse(const char *text, struct digest *ret_digest) {
    const char *digits = text ? text_after(text, DIGEST_PREFIX) : NULL;
    return digits && hex_is_valid(digits, sizeof ret_digest->text - 1) &&
           text_copy(ret_digest->text, sizeof ret_digest->text, digits);
}

/* How much of `text` is a name, an IPv4 address, or an IPv6 address in brackets. */
static size_t host_length(const char *text) {
    if (text[0] != '[')
        return isalnum((unsigned char)text[0]) ? strspn(text, LOWERCASE_AND_DIGITS ".-_") : 0;

    size_t length = strcspn(text, "]");
    AUTO_FREE char *inner = text_from_bytes(text + 1, length - 1);
    struct address address;
    return text[length] == ']' && address_parse(inner, &address) ? length + 1 : 0;
}

bool image_registry_parse(const char *text, struct image_reference *ret_reference) {
    char *registry = ret_reference->registry;
    if (!text_copy(registry, sizeof ret_reference->registry, text))
        return false;
    for (char *at = registry; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (text_equal(registry, "index." DOCKER_HUB) || text_equal(registry, DOCKER_HUB_HOST))
        text_copy(registry, sizeof ret_reference->registry, DOCKER_HUB);

    const char *rest = registry + host_length(registry);
    uint64_t port = 0;
    return rest > registry &&
           (!*rest || (*rest == ':' && text_to_unsigned(rest + 1, UINT16_MAX, &port) && port > 0));
}

/* Runs of letters and digits, with one of / . _ __ or some hyphens between. */
static bool is_repository(const char *text) {
    for (size_t run; (run = strspn(text, LOWERCASE_AND_DIGITS)) > 0;) {
        text += run;
        if (*text == '\0')
            return true;
        text += text_after(text, "__") ? 2 : strchr("/._", *text) ? 1 : strspn(text, "-");
    }
    return false;
}

static const char *find_fault(char *text, struct image_reference *reference) {
    if (strstr(text, "://"))
        return "it must not start with a scheme such as https://";

    char *digest = text;
    char *name = strsep(&digest, "@");
    if (digest && !image_digest_parse(digest, &reference->digest))
        return "\"" DIGEST_PREFIX "\" and 64 lowercase hex digits must follow the @";

    const char *registry = DOCKER_HUB;
    size_t first = strcspn(name, "/");
    if (name[first] == '/' && (strcspn(name, ".:") < first || text_after(name, "localhost/")))
        registry = strsep(&name, "/");
    if (!image_registry_parse(registry, reference))
        return "its registry must be HOST or HOST:PORT";

    const char *path = strsep(&name, ":");
    if (name && (strspn(name, WORD) == 0 || name[strspn(name, WORD ".-")] != '\0' ||
                 strlen(name) >= sizeof reference->tag))
        return "its tag must be 1 to 128 letters, digits, '.', '_' or '-'";
    text_copy(reference->tag, sizeof reference->tag, name ?: digest ? "" : "latest");

    bool is_official = text_equal(reference->registry, DOCKER_HUB) && !strchr(path, '/');
    AUTO_FREE char *repository = text_format("%s%s", is_official ? "library/" : "", path);
    if (!is_repository(path) ||
        !text_copy(reference->repository, sizeof reference->repository, repository))
        return "its name must be 1 to 255 lowercase letters and digits, with '/', '.', '_' or '-' "
               "between";
    return NULL;
}

int image_reference_parse(const char *text, struct image_reference *ret_reference,
                          struct error *error) {
    /* Whoever writes user:password@host must not find it in a log. */
    const char *at = strchr(text, '@');
    if (at && strchr(at, '/'))
        return error_set(error, ERROR_INVALID, "an image's name cannot hold credentials");

    AUTO_FREE char *copy = text_duplicate(text);
    struct image_reference reference = {0};
    const char *fault = find_fault(copy, &reference);
    if (fault)
        return error_set(error, ERROR_INVALID, "\"%.300s\" does not name an image: %s", text,
                         fault);

    *ret_reference = reference;
    return 0;
}

struct image_reference_text image_reference_format(const struct image_reference *reference) {
    struct image_reference_text result;
    snprintf(result.text, sizeof result.text, "%s/%s%s%s%s%s", reference->registry,
             reference->repository, *reference->tag ? ":" : "", reference->tag,
             *reference->digest.text ? "@" DIGEST_PREFIX : "", reference->digest.text);
    return result;
}
