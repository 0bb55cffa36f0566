/* Which organisation something belongs to. */
#pragma once

#include "model/id.h"

DEFINE_ID(organisation_id, "")

/* The organisation that manages the installation. It always exists, and owns all that was made
 * before there were others. */
#define MANAGING_ORGANISATION_TEXT "00000000-0000-7000-8000-000000000000"
#define MANAGING_ORGANISATION ((struct organisation_id){MANAGING_ORGANISATION_TEXT})
