#include "wire/file_events.h"
#include "wire/nss_trust.h"
