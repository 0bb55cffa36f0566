/* A step of store/migrations.c. */
#pragma once

#include "model/organisation_id.h"

#define SCHEMA_TEMPLATE_OWNERS "SELECT 1;"
