/* The files of console/, as they were when the program was built. */
#pragma once

/* The file's text; NULL if there is none. `name` is its path within console/. */
const char *console_asset(const char *name);
