/* The commands behind the steps that install things. Each script gets the step's options and names
 * as its arguments, so the shell never reads those. */
#include "node/build/plan.h"

static const char *const managers[] = {
    [MANAGER_APT] = "export DEBIAN_FRONTEND=noninteractive\n"
                    "apt-get update -o APT::Update::Error-Mode=any\n"
                    "apt-get install --yes --no-install-recommends \"$@\"\n"
                    "apt-get clean\n"
                    "rm -rf /var/lib/apt/lists/*",
    [MANAGER_PIP] = "exec python3 -m pip install --no-cache-dir \"$@\"",
    [MANAGER_NPM] = "exec npm install --no-audit --no-fund \"$@\"",
    [MANAGER_NPM_GLOBAL] = "exec npm install --global --no-audit --no-fund \"$@\"",
};

/* Browsers only work with the version of Playwright that fetched them, so none is installed here.
 */
static const char playwright[] =
    "export DEBIAN_FRONTEND=noninteractive PATH=\"$PWD/node_modules/.bin:$PATH\"\n"
    "if command -v playwright >/dev/null; then exec playwright install --with-deps \"$@\"; fi\n"
    "echo 'there is no playwright command; install it with pip or npm in an earlier step'\n"
    "exit 127";

void installer_command(const struct recipe_step *step, struct text_list *arguments) {
    const char *script = step->kind == STEP_PACKAGE_INSTALL ? managers[step->manager] : playwright;
    TEXT_LIST_ADD(arguments, "/bin/sh", "-ec", script, step_kind_name(step->kind));
    text_list_add_all(arguments, (const char *const *)step->options.items, step->options.count);
    text_list_add_all(arguments, (const char *const *)step->items.items, step->items.count);
}
