# shellcheck shell=bash
# The host's Debian mirror, for a system of another release. The recipes in templates/ choose theirs
# in the same way, but each must stand alone.

readonly DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
readonly DEBIAN_MIRROR=http://deb.debian.org/debian

# host_mirror LABEL: the address of the host's source with this label, if it has one.
host_mirror() {
    # shellcheck disable=SC2016 # These are apt's placeholders.
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" \
        'Identifier: Packages' 2>/dev/null | sed -n 1p || true
}

apt_sources() {
    local suite=$1
    local mirror=${BERTH_SEED_MIRROR:-$(host_mirror Debian)}
    local security=${BERTH_SECURITY_MIRROR:-$(host_mirror Debian-Security)}

    echo "deb [signed-by=$DEBIAN_KEYRING] ${mirror:-$DEBIAN_MIRROR} $suite main"
    echo "deb [signed-by=$DEBIAN_KEYRING] ${security:-$DEBIAN_MIRROR-security} $suite-security main"
}

apt_settings() {
    apt-config dump --no-empty Acquire |
        grep -i -E '^Acquire::(https?::Proxy[^ ]*|Check-Valid-Until|Check-Date) ' || true
    echo 'Acquire::Retries "3";'
    echo 'Acquire::Languages "none";'
}
