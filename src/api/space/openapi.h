/* The documents that describe the API, made from the files in openapi/, which are built into the
 * program. There is one file for each topic, and they are merged. Every management operation also
 * gets the responses that common.json lists under "x-common-responses". What is under "x-admin"
 * or "x-auth" makes a document of its own, which shares the components. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Zeroed, it can be cleared. */
struct openapi_documents {
    struct buffer whole; /* OpenAPI, as JSON text */
    struct buffer m1;    /* only the operations of SPACE's stable contract */
    struct buffer admin; /* the admin API's */
    struct buffer auth;  /* of the routes for logging in */
    struct buffer guide; /* llms.txt */
};

int openapi_documents_load(struct openapi_documents *documents, struct error *error);

void openapi_documents_clear(struct openapi_documents *documents);
DEFINE_AUTO_VALUE(struct openapi_documents, openapi_documents_clear)
