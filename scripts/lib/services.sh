# shellcheck shell=bash
# The servers that tests start for themselves. Everything here runs from the top of the tree.

readonly CONDA_DIR=$ROOT/.cache/conda

# Each program, and the package of conda-forge that has it.
declare -r -A CONDA_PACKAGES=(
    [minio]=minio-server=2025.01.20.14.49.07
    [kube-apiserver]=kubernetes-server=1.34.3
    [helm]=kubernetes-helm=4.2.0
    [etcd]=etcd=3.4.16
)

readonly POSTGRES_SETTING=/etc/postgresql-common/createcluster.d/berth-tests.conf

have_postgres() {
    have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null
}

want_postgres() {
    want postgresql have_postgres
}

# install_with_postgres WANT_FUNCTION...: as install_missing. Left to itself, Debian's package would
# make a database of the system's and start a service for it.
install_with_postgres() {
    local status=0

    if have_postgres || ! is_debian_like || ! { ((EUID == 0)) || have sudo; }; then
        install_missing "$@" want_postgres
        return
    fi
    as_root install -D -m 644 /dev/stdin "$POSTGRES_SETTING" <<<'create_main_cluster = false'
    (install_missing "$@" want_postgres) || status=$?
    as_root rm -f "$POSTGRES_SETTING"
    return "$status"
}

# with_postgres COMMAND...: BERTH_TEST_POSTGRES names a server that lasts as long as the command.
with_postgres() {
    .venv/bin/python -c 'import sys; sys.path[0] = "tests/e2e"
from harness import postgres; postgres.main()' "$@"
}

# install_conda_program PROGRAM: each has a prefix of its own, so that one which this host cannot
# have costs no other. The mark is made last, and under a lock.
install_conda_program() {
    local package=${CONDA_PACKAGES[$1]} prefix=$CONDA_DIR/$1

    mkdir -p "$CONDA_DIR"
    {
        flock 9
        [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$package" ]] && return
        have micromamba || return 1

        say "installing $package into $prefix"
        rm -rf -- "$prefix"
        timeout 900 micromamba create --quiet --yes --prefix "$prefix" --override-channels \
            --channel conda-forge "$package" >&2 && echo "$package" >"$prefix/.installed"
    } 9<"$CONDA_DIR"
}

# Those that PATH lacks.
install_conda_programs() {
    local program

    for program in "${!CONDA_PACKAGES[@]}"; do
        if have "$program" || install_conda_program "$program"; then
            continue
        fi
        [[ -z ${CI-} ]] || die "cannot install $program, which takes micromamba and conda-forge"
        say "SKIPPED: the tests that need $program; put it or micromamba in PATH"
    done
}

# Prints PATH with them at its end.
path_with_conda_programs() {
    local program path=$PATH

    for program in "${!CONDA_PACKAGES[@]}"; do
        [[ ! -f $CONDA_DIR/$program/.installed ]] || path+=:$CONDA_DIR/$program/bin
    done
    echo "$path"
}
