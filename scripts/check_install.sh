#!/bin/sh
# check_install.sh [SOURCE]: installs a wheel of this project, or SOURCE, into a clean environment outside
# the checkout, and runs the demo there. The demo starts real `streambayes run` workers.
# Write a local git URL as git+file://localhost/PATH.
set -eu
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
. "$root/scripts/environment.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

make_venv "$work/venv"
if [ $# -eq 0 ]; then
    venv/bin/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist "$root"
    set -- "file://$work/$(echo dist/*.whl)"
fi
install_wheels "$work/venv" "streambayes[demo] @ $1"

venv/bin/streambayes demo | tee said
grep -q "12 of 12 are right" said
news=$(echo venv/lib/*/site-packages/streambayes/demo/news)
venv/bin/streambayes evaluate "$news/samples.jsonl" --report report.html >/dev/null
test -s report.html
