#!/bin/bash
# usage: deploy/image.sh prepare | build ROOT | add-firecracker ROOT | finish
#
# The steps of deploy/Containerfile. They change the system that they run on.

set -euo pipefail

# shellcheck source=../scripts/lib/common.sh
source "$(dirname -- "$0")/../scripts/lib/common.sh"
# shellcheck source=../scripts/lib/packages.sh
source "$ROOT/scripts/lib/packages.sh"
# shellcheck source=../scripts/lib/meson.sh
source "$ROOT/scripts/lib/meson.sh"
# shellcheck source=../scripts/lib/firecracker.sh
source "$ROOT/scripts/lib/firecracker.sh"

readonly LINKED=(berth berth-gateway berth-jail berth-keeper berth-qemu-shim.so)
readonly LIBRARY_LIST=$ROOT/build/library-packages

# The names of libraries' packages change with each release of Debian, so dpkg is asked for them.
list_library_packages() {
    (cd "$ROOT/build" && objdump -p "${LINKED[@]}") |
        awk '$1 == "NEEDED" { print "*/" $2 }' | sort -u |
        xargs -d '\n' dpkg-query --search | sed -n '/^diversion /!s/:.*//p' | sort -u
}

build() {
    local image=$1 options
    read -r -a options <<<"${MESON_OPTIONS-}"

    configure "$ROOT/build" -Dsystemd=false "${options[@]}"
    compile "$ROOT/build"
    list_library_packages >"$LIBRARY_LIST"

    meson install -C "$ROOT/build" --no-rebuild --quiet --destdir "$image"
    install -D -m 644 -t "$image/usr/local/share/doc/berth" "$ROOT/LICENSE"
}

want_curl() {
    want curl have curl
    want ca-certificates test -d /etc/ssl/certs
}

add_firecracker() {
    local image=$1 scratch

    case ${BERTH_GET_FIRECRACKER:-no} in
    no) return ;;
    yes) ;;
    *) die "BERTH_GET_FIRECRACKER must be yes or no, not \"$BERTH_GET_FIRECRACKER\"" ;;
    esac
    install_missing want_curl
    scratch=$(mktemp -d)
    download_firecracker "$scratch" || die "cannot download Firecracker"
    install -t "$image/usr/local/bin" "$scratch/firecracker"
}

want_image_packages() {
    local package

    while read -r package; do
        want "$package" dpkg-query --status "$package"
    done <"$LIBRARY_LIST"

    # The chart drops capabilities.
    want util-linux have setpriv
}

finish() {
    install_missing want_run_packages want_image_packages
    apt-get clean
    rm -rf /var/lib/apt/lists/*
    groupadd --gid 10001 berth
    useradd --uid 10001 --gid berth --home-dir /nonexistent --shell /usr/sbin/nologin berth
    berth --version
}

case "${1-} $#" in
'prepare 1') install_missing want_build_packages ;;
'build 2') build "$2" ;;
'add-firecracker 2') add_firecracker "$2" ;;
'finish 1') finish ;;
*) die "$(print_help)" ;;
esac
