# Sourced by ./demo, ./test and .ci/run, with $root set to the project's folder.

venv=$root/.venv

find_python() {
    for python in python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            return 0
        fi
    done
    echo "streambayes needs Python 3.11 or later on the PATH, as python3." >&2
    return 1
}

make_venv() {
    find_python
    "$python" -m venv "$venv" >/dev/null 2>&1 && return 0
    # Debian and Ubuntu ship Python without ensurepip; the system's pip can stand in for it.
    "$python" -m venv --without-pip "$venv" &&
        "$python" -m pip --python "$venv/bin/python" install --quiet pip && return 0
    echo "Could not make $venv. Install Python's venv module (python3-venv) and try again." >&2
    return 1
}

# install_extra NAME: makes .venv hold the project with that extra, at the pinned versions.
# It removes no other package, and does nothing unless the requirements changed since the last time.
install_extra() {
    stamp=$venv/.installed-$1
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return 0
    fi
    echo "Installing streambayes[$1] into $venv" >&2
    [ -x "$venv/bin/pip" ] || make_venv
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint constraints.txt --editable ".[$1]") >&2
    echo "$wanted" >"$stamp"
}
