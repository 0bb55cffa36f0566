# shellcheck shell=bash
# What every script starts from. All messages go to stderr: stdout belongs to the user's command.

ROOT=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/../..")
# shellcheck disable=SC2034 # For the scripts that source this one.
readonly ROOT

# The exit status of a script that has nothing to try on this host, as in Automake and Meson.
# shellcheck disable=SC2034 # For the scripts that source this one.
readonly STATUS_SKIPPED=77

# Debian leaves these out of an ordinary user's PATH.
export PATH=$PATH:/usr/sbin:/sbin

say() {
    echo "${0##*/}: $*" >&2
}

die() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment that opens the running script.
print_help() {
    sed -n -e '1d' -e '/^#/!q' -e 's/^# \?//p' "$0"
}
