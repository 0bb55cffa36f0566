/* Making NSS trust the installation's authority, for the builds of Chromium that read no policy:
 * the headless shell above all, which is what Playwright and Puppeteer start.
 *
 * NSS has no store for the whole system, only a database in each home. But a text file there can
 * name further databases. So the authority is in one in /run, and a few lines in each home lead to
 * it, beside whatever the user keeps. The homes are /root and those in /home. */
#pragma once

#include "agent/channel.h"

/* For NSS_TRUST. A home that cannot be written to is logged, and the rest go on. */
int nss_trust_install(struct channel *channel, const struct message *request, struct error *error);
