/* The gateway's end of the conversations with the server. Each gets a thread. */
#pragma once

#include "base/error.h"

/* Takes over `socket`. The eventfd `configured` is signalled after each CONFIGURE. */
int control_start(int socket, int configured, struct error *error);
