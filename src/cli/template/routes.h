/* Where the server keeps what concerns templates. */
#pragma once

#define BLOBS_ROUTE "/admin/api/v1/blobs"
#define TEMPLATES_ROUTE "/admin/api/v1/templates"
#define RELEASES_ROUTE "/admin/api/v1/template-releases"
