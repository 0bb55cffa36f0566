/* Keeping the PATH that a command was given through a login shell; see wire/guest_path.h. */
#pragma once

/* Adds the script, if the image has an /etc/profile. It logs what it cannot do. */
void profile_install(void);
