#include "agent/tracker.h"
#include "agent/watchers.h"
