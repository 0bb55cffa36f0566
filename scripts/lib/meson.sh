# shellcheck shell=bash
# Meson and Ninja, with their output on stderr.

# configure DIR [OPTION...]: sets DIR up unless it already is, with these options.
configure() {
    local dir=$1 stamp=$1/.setup-options again=()
    shift

    if [[ -f $dir/build.ninja ]]; then
        [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
        again=(--reconfigure)
    fi
    meson setup "${again[@]}" "$@" "$dir" "$ROOT" >&2 ||
        die "cannot configure $dir; mend what Meson reports above, or delete that folder"
    echo "$*" >"$stamp"
}

# compile DIR [TARGET...]: the lock keeps two scripts from writing the same objects.
compile() {
    local dir=$1
    shift

    flock "$dir" ninja -C "$dir" "$@" >&2 ||
        die "the build in $dir failed; the compiler's messages are above"
}
