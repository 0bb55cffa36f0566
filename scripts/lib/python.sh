# shellcheck shell=bash
# The Python tools, in .venv. Everything here runs from the top of the tree.

want_python_packages() {
    want python3-venv python3 -c 'import ensurepip, venv'
}

# The copy of the requirements is made last, so an interrupted installation is done again. The lock
# keeps two scripts from installing at once.
install_python_tools() {
    {
        flock 9
        cmp -s tests/requirements.txt .venv/requirements.txt &&
            .venv/bin/python -c 'import pytest' && return

        say "installing tests/requirements.txt into .venv"
        rm -rf .venv
        python3 -m venv .venv
        .venv/bin/pip install --disable-pip-version-check --no-compile \
            -r tests/requirements.txt >&2 ||
            die "cannot install the Python tools; check that pip can reach its index"
        cp tests/requirements.txt .venv/requirements.txt
    } 9<tests
}
