#!/bin/sh
# check_install.sh [PYTHON [SOURCE]]: installs a wheel of this project, or SOURCE, into a clean environment outside
# the checkout, and runs the demo there. The demo starts real `streambayes run` workers.
# Write a local git URL as git+file://localhost/PATH: older versions of pip need the host.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"${1:-python3}" -m venv venv
pip() { venv/bin/python -m pip --quiet --disable-pip-version-check "$@"; }
if [ $# -lt 2 ]; then
    pip wheel --no-deps --wheel-dir dist "$root"
    set -- "" "file://$work/$(echo dist/*.whl)"
fi
pip install --constraint "$root/constraints.txt" "streambayes[demo] @ $2"

venv/bin/streambayes demo | tee said
grep -q "12 of 12 are right" said
news=$(echo venv/lib/*/site-packages/streambayes/demo/news)
venv/bin/streambayes evaluate "$news/samples.jsonl" --report report.html >/dev/null
test -s report.html
