#include "agent/tools.h"
