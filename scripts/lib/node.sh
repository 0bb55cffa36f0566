# shellcheck shell=bash
# Node in .node, and the packages of the JavaScript tests. Everything here runs from the top of the
# tree.

readonly JAVASCRIPT_DIR=tests/e2e/sdk/js

# E2B's packages need a newer Node than Debian has.
readonly NODE_VERSION_MIN=22.19.0
readonly NODE_VERSION=22.22.3

# is_new_node PROGRAM
is_new_node() {
    local version
    version=$("$1" --version 2>/dev/null) &&
        printf '%s\n' "$NODE_VERSION_MIN" "${version#v}" | sort --version-sort --check=quiet
}

# conda-forge's Node comes with npm, and Debian's npm with hundreds of packages.
want_node_packages() {
    have micromamba || want npm have npm
}

with_node() {
    PATH=$ROOT/.node/bin:$PATH "$@"
}

# The host's if it will do, else conda-forge's, else the one that is packed for npm.
install_node() {
    rm -rf .node
    if is_new_node node && have npm; then
        mkdir -p .node/bin
        ln -s "$(type -P node)" .node/bin/node
    elif have micromamba; then
        micromamba create --quiet --yes --prefix "$ROOT/.node" --channel conda-forge \
            "nodejs=$NODE_VERSION"
    else
        npm install --prefix .node --no-audit --no-fund "node@$NODE_VERSION" &&
            ln -s node_modules/node/bin .node/bin
    fi
}

# As with the Python tools, the copy of the lock file is made last, and under a lock.
install_javascript_tools() {
    local lock=$JAVASCRIPT_DIR/package-lock.json
    local installed=$JAVASCRIPT_DIR/node_modules/.installed.json

    {
        flock 9
        if ! is_new_node .node/bin/node; then
            say "installing Node into .node"
            install_node >&2 ||
                die "cannot install Node; put version $NODE_VERSION_MIN or later, and npm, in PATH"
        fi
        cmp -s "$lock" "$installed" && return

        say "installing $lock"
        with_node npm ci --prefix "$JAVASCRIPT_DIR" --no-audit --no-fund >&2 ||
            die "cannot install the JavaScript packages; check that npm can reach its registry"
        cp "$lock" "$installed"
    } 9<tests
}
