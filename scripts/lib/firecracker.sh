# shellcheck shell=bash
# Firecracker's official release, for a host that has KVM. No distribution packages it.

readonly FIRECRACKER_VERSION=v1.16.1
readonly FIRECRACKER_RELEASES=https://github.com/firecracker-microvm/firecracker/releases/download

# Only a first look: the server proves KVM by running a sandbox on it.
host_has_kvm() {
    [[ -r /dev/kvm && -w /dev/kvm ]] &&
        { [[ $(uname -m) != x86_64 ]] || grep -qwE 'vmx|svm' /proc/cpuinfo; }
}

user_wants_firecracker() {
    local answer=${BERTH_GET_FIRECRACKER-}

    if [[ -z $answer && -t 0 && -t 2 ]]; then
        say "this host has KVM but no Firecracker"
        read -r -t 120 -p "Download its official release $FIRECRACKER_VERSION? [y/N] " answer || true
    fi
    [[ ${answer,,} == y || ${answer,,} == yes ]]
}

# download_firecracker FOLDER: leaves FOLDER/firecracker if it matches the published checksum.
download_firecracker() {
    local folder=$1 name url published actual
    name=$FIRECRACKER_VERSION-$(uname -m)
    url=${BERTH_FIRECRACKER_MIRROR:-$FIRECRACKER_RELEASES}/$FIRECRACKER_VERSION/firecracker-$name.tgz
    local -a fetch=(curl --fail --location --proto-redir '=https' --connect-timeout 15
        --max-time 600 --max-filesize 200M)

    have curl || { say "curl is missing" && return 1; }
    say "downloading $url"
    "${fetch[@]}" --silent --show-error --output "$folder/checksum" "$url.sha256.txt" &&
        "${fetch[@]}" --progress-bar --output "$folder/archive" "$url" || return 1

    read -r published _ <"$folder/checksum" || true
    read -r actual _ < <(sha256sum <"$folder/archive")
    if [[ $actual != "$published" ]]; then
        say "the download does not match its published checksum"
        return 1
    fi

    tar -xzOf "$folder/archive" "release-$name/firecracker-$name" >"$folder/firecracker" &&
        chmod 755 "$folder/firecracker"
}

# offer_firecracker CACHE: exports BERTH_FIRECRACKER if it has or gets one. It never fails.
offer_firecracker() {
    local program=$1/firecracker-$FIRECRACKER_VERSION scratch

    if [[ -n ${BERTH_FIRECRACKER-} || ${BERTH_RUNTIME-} == qemu ]] || have firecracker; then
        return 0
    fi

    if [[ ! -x $program ]] && user_wants_firecracker && scratch=$(mktemp -d "$program.XXXXXX"); then
        if download_firecracker "$scratch"; then
            sync -- "$scratch/firecracker" && mv -- "$scratch/firecracker" "$program"
        fi
        rm -rf -- "$scratch"
    fi

    if [[ -x $program ]]; then
        say "using $program; pass it to \"berth serve\" with --firecracker"
        export BERTH_FIRECRACKER=$program
    else
        say "carrying on with QEMU; BERTH_GET_FIRECRACKER=yes downloads Firecracker"
    fi
}
