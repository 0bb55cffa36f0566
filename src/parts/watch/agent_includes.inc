#include "agent/nss_trust.h"
#include "agent/tracker.h"
#include "agent/watchers.h"
