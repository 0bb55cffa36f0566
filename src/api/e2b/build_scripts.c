#include "api/e2b/build_scripts.h"

/* clang-format off */

/* /etc/profile commonly replaces PATH, so the one that was given is put back before it. */
const char e2b_shell_script[] =
    "export USER=\"${USER:-$(id -un 2>/dev/null)}\"\n"
    "[ -x /bin/bash ] || exec /bin/sh -c \"$0\"\n"
    "exec /bin/bash -l -c '[[ $PATH = *\"$1\"* ]] || PATH=$1:$PATH; shift; '\"$0\" bash \"$PATH\"\n";

/* Images have useradd, adduser or neither, so it writes the files itself. */
#define ADD_ACCOUNT \
    "set -e\n" \
    "if ! cut -d: -f1 /etc/passwd 2>/dev/null | grep -qxF \"$1\"; then\n" \
    "  touch /etc/passwd /etc/group\n" \
    "  id=1000\n" \
    "  while cut -d: -f3 /etc/passwd /etc/group | grep -qx $id; do id=$((id + 1)); done\n" \
    "  grep -q \"^$1:\" /etc/group || echo \"$1:x:$id:\" >>/etc/group\n" \
    "  group=$(grep \"^$1:\" /etc/group | cut -d: -f3)\n" \
    "  shell=/bin/bash; [ -x $shell ] || shell=/bin/sh\n" \
    "  echo \"$1:x:$id:$group::/home/$1:$shell\" >>/etc/passwd\n" \
    "  [ ! -f /etc/shadow ] || echo \"$1:*:::::::\" >>/etc/shadow\n" \
    "  [ -d \"/home/$1\" ] || { mkdir -p \"/home/$1\"; cp -R /etc/skel/. \"/home/$1\" || :; } 2>/dev/null\n" \
    "  chown -R \"$id:$group\" \"/home/$1\"\n" \
    "fi\n"

const char e2b_account_script[] = ADD_ACCOUNT;

/* A build may have no network, and may not need them. */
const char e2b_image_script[] =
    "has() { command -v \"$1\" >/dev/null; }\n"
    "add() {\n"
    "  if has apt-get; then apt-get update -q && DEBIAN_FRONTEND=noninteractive \\\n"
    "    apt-get install -qy --no-install-recommends \"$@\" iproute2 procps\n"
    "  elif has apk; then apk add \"$@\" iproute2 procps\n"
    "  elif has dnf; then dnf install -y \"$@\" iproute procps-ng\n"
    "  else false; fi\n"
    "}\n"
    "missing=\n"
    "for each in bash curl git pgrep ss sudo; do has $each || missing=\"$missing $each\"; done\n"
    "[ -z \"$missing\" ] || add bash ca-certificates curl git sudo ||\n"
    "  echo \"warning: the image lacks these, and they could not be installed:$missing\"\n"
    ADD_ACCOUNT
    "mkdir -p /etc/sudoers.d\n"
    "echo \"$1 ALL=(ALL:ALL) NOPASSWD: ALL\" >\"/etc/sudoers.d/$1\"\n"
    "chmod 0440 \"/etc/sudoers.d/$1\"\n";

/* clang-format on */
