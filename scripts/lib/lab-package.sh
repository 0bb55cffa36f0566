# shellcheck shell=bash
# What scripts/kvm-lab --package puts in the lab.

# shellcheck source=mirror.sh
source "$ROOT/scripts/lib/mirror.sh"

# The masked units would only take the emulator's time.
# shellcheck disable=SC2034 # For scripts/kvm-lab.
readonly SYSTEMD_ARGUMENTS=(
    systemd.wants=lab.service systemd.firstboot=off systemd.default_timeout_start_sec=900
    systemd.mask={getty.target,timers.target,e2scrub_reap.service,ldconfig.service}
)

# packages_beneath DEB: what it depends on, and what makes a host of systemd's with users' sessions.
packages_beneath() {
    dpkg-deb --field "$1" Depends | tr , '\n' | awk '{ print $1 }'
    printf '%s\n' dbus libpam-systemd systemd-sysv udev
}

# stage_package DEB TREE: leaves berth.deb; newer.deb, the same files under a later version; and the
# helpers in build/, whose recipes name the images.
stage_package() {
    local deb=$1 tree=$2

    cp -- "$deb" "$tree/berth.deb"
    dpkg-deb --raw-extract "$deb" "$tree/unpacked"
    sed -i 's/^Version: .*/&+newer/' "$tree/unpacked/DEBIAN/control"
    dpkg-deb --root-owner-group -Znone --build "$tree/unpacked" "$tree/newer.deb" >/dev/null
    mv "$tree/unpacked/usr/libexec/berth" "$tree/build"
    rm -r "$tree/unpacked"
}

# stage_system_var ROOT_DISK TREE: the scratch disk hides the image's /var, which has dpkg's records.
stage_system_var() {
    (cd "$2/lab" && debugfs -R 'rdump /var .' "$1" 2>/dev/null)
    [[ -f $2/lab/var/lib/dpkg/status ]] || die "cannot copy /var out of $1"
    chmod 1777 "$2/lab/var/tmp"
    cp -a "$2/lab/var/." "$2"
    rm -r "$2/lab/var"
}

# stage_mirror TREE SUITE SEED_DISK: Debian's signed lists, with the packages that the recipes fetch.
stage_mirror() (
    tree=$1 seed_disk=$3
    say "fetching what the recipes need from Debian $2"

    mkdir -p "$tree"/apt/{etc/apt/{apt.conf.d,preferences.d},var/{lib/apt/lists,cache/apt}}
    cd "$tree" || exit
    apt_sources "$2" >apt/etc/apt/sources.list
    {
        apt_settings
        echo "Dir \"$PWD/apt\"; Dir::State::status /dev/null; APT::Sandbox::User \"$(id -un)\";"
    } >apt/apt.conf
    export APT_CONFIG=$PWD/apt/apt.conf
    apt-get -qq update --error-on=any

    # shellcheck disable=SC2016 # These are apt's placeholders.
    apt-get indextargets --format '$(RELEASE) $(METAKEY) $(FILENAME)' 'Identifier: Packages' |
        while read -r release key file; do
            install -D -m 644 "$file" "dists/$release/$key"
            cp apt/var/lib/apt/lists/*_"$release"_InRelease "dists/$release/InRelease"
        done

    mapfile -t names < <(
        debugfs -R 'cat /var/lib/dpkg/status' "$seed_disk" 2>/dev/null | sed -n 's/^Package: //p'
        apt-cache depends "linux-image-cloud-$(dpkg --print-architecture)" |
            awk '$1 == "Depends:" { print $2 }'
    )
    apt-get -qq download "${names[@]}"
    apt-cache show --no-all-versions "${names[@]}" |
        awk '$1 == "Package:" { name = $2 } $1 == "Filename:" { print name, $2 }' |
        while read -r name path; do
            install -D -m 644 "$name"_*.deb "$path"
        done
    rm -r apt ./*.deb
)
