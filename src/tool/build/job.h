#pragma once

#include "tool/tool.h"

/* Takes no arguments, and reads a job as wire/build.h describes. */
tool_command command_build;
