#include "api/relayed.h"

#include "base/text.h"

#define ID_HEADER RELAYED_HEADER_PREFIX "Request-Id"
#define SITE_HEADER RELAYED_HEADER_PREFIX "Site"

static const char *const planes[] = {[PLANE_MANAGEMENT] = "management", [PLANE_DATA] = "data"};

void relayed_add_headers(struct text_list *headers, const struct http_exchange *exchange,
                         enum plane plane, const struct site *site) {
    char id[REQUEST_ID_LENGTH_MAX + 1];
    header_request_id(http_exchange_request(exchange), id);
    AUTO_FREE char *description = site_describe(site);

    text_list_add_format(headers, RELAYED_PLANE_HEADER ": %s", planes[plane]);
    text_list_add_format(headers, ID_HEADER ": %s", id);
    text_list_add_format(headers, SITE_HEADER ": %s", description);
}

bool relayed_read(const struct http_request *request, struct relayed *ret_relayed) {
    unsigned plane = text_index(http_request_header(request, RELAYED_PLANE_HEADER) ?: "", planes,
                                ARRAY_SIZE(planes));
    *ret_relayed = (struct relayed){
        .plane = plane == PLANE_DATA ? PLANE_DATA : PLANE_MANAGEMENT,
        .request_id = http_request_header(request, ID_HEADER),
        .site = http_request_header(request, SITE_HEADER),
    };
    return plane < ARRAY_SIZE(planes) && ret_relayed->site;
}
