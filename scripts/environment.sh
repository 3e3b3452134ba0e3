# Sourced by ./demo, ./test, .ci/run and check_install.sh, with $root set to the project's folder.

venv=$root/.venv
# Libraries are installed without bytecode, so with this set every start would compile them again, for seconds.
unset PYTHONDONTWRITEBYTECODE
version=$(cat "$root/.python-version")

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# is_wanted PYTHON: prints its path, if it has the version in .python-version. pyenv looks for that file too.
is_wanted() {
    (cd "$root" && "$1" -c "import sys
sys.exit(1) if '%d.%d' % sys.version_info[:2] != '$version' else print(sys.executable)") 2>/dev/null
}

# make_venv FOLDER
make_venv() {
    python=$(is_wanted "python$version" || is_wanted python3) ||
        fail "streambayes needs Python $version, as python$version or python3, and the PATH has none." \
            "Install it, such as with \`uv python install $version\` or \`pyenv install $version\`, and try again."
    "$python" -m venv "$1" >/dev/null 2>&1 && return 0
    # Debian and Ubuntu ship Python without ensurepip; the system's pip can stand in for it.
    "$python" -m venv --without-pip "$1" && "$python" -m pip --python "$1/bin/python" install --quiet pip ||
        fail "Could not make $1. Install Python's venv module (python$version-venv) and try again."
}

# install_wheels FOLDER REQUIREMENT...: at the pinned versions, and building no library from source.
# Python compiles the few modules that it imports sooner than pip compiles them all.
install_wheels() {
    python=$1/bin/python
    shift
    (cd "$root" && "$python" -m pip install --quiet --disable-pip-version-check --no-compile \
        --only-binary :all: --constraint constraints.txt "$@") >&2 ||
        fail "pip could not install the libraries; its reason is above. If it could not reach its index, try again." \
            "If a library has no wheel for $(uname -sm), build it: $python -m pip install NAME -c constraints.txt"
}

# install_extra NAME: makes .venv hold the project with that extra.
# It removes no other package, and does nothing unless the requirements changed since the last time.
install_extra() {
    if [ -d "$venv" ] && ! is_wanted "$venv/bin/python" >/dev/null; then
        fail "$venv does not run Python $version. Remove it, and try again: rm -r '$venv'"
    fi
    stamp=$venv/.installed-$1
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return 0
    fi
    [ -x "$venv/bin/pip" ] || make_venv "$venv"
    echo "Installing streambayes[$1] into $venv" >&2
    install_wheels "$venv" --editable ".[$1]"
    echo "$wanted" >"$stamp"
}
