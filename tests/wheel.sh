#!/usr/bin/env bash
# Install noisebench outside the checkout, and use it from an empty folder with an awkward name.
#
#   tests/wheel.sh        from a wheel built here
#   tests/wheel.sh git    from the checkout's git address
#
# The new environment borrows .venv's libraries, to save installing 6 GB again. Needs chromium.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'kill "${server:-}" 2>/dev/null; rm -rf "$scratch"' EXIT

source="git+file://$checkout"
if [ "${1:-}" != git ]; then
    "$checkout/.venv/bin/python" -m build --outdir "$scratch" "$checkout" >"$scratch/build.log" 2>&1 ||
        { cat "$scratch/build.log"; exit 1; }
    source=$(echo "$scratch"/*.whl)
    tops=$("$checkout/.venv/bin/python" -m zipfile --list "$source" | tail -n +2 | cut -d/ -f1 | sort -u)
    [ "$(grep -v '\.dist-info$' <<<"$tops")" = noisebench ] || { echo "the wheel adds: $tops"; exit 1; }
fi

environment="$scratch/new énv"
"$checkout/.venv/bin/python" -m venv "$environment"
libraries='import sysconfig; print(sysconfig.get_path("purelib"))'
"$environment/bin/python" -m pip install --quiet --no-deps "$source" 2>&1 | grep -v '^WARNING' || true
# A path in a .pth file brings that folder's packages, but not its editable installs.
"$checkout/.venv/bin/python" -c "$libraries" >"$("$environment/bin/python" -c "$libraries")/borrowed.pth"

mkdir "$scratch/mes études"
cd "$scratch/mes études"
unset NOISEBENCH_CACHE
"$environment/bin/python" -c 'import noisebench, sys; assert noisebench.__file__.startswith(sys.prefix)'
cat >small.yaml <<'SUITE'
extends: tour
subset: {per_class: {train: 30, test: 10}}
seeds: [0]
methods: [{name: gch, active: test}]
corruptions: {names: [fog], severities: [3]}
SUITE
"$environment/bin/noisebench" run small | tee leaderboard.txt
grep -q 'gch (active: test)' leaderboard.txt
"$environment/bin/noisebench" submit small --author "An author"
"$environment/bin/noisebench" verify ./*.noisebench.zip --suite small --accept

port=$("$environment/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
"$environment/bin/noisebench" dashboard --port "$port" >dashboard.log 2>&1 &
server=$!
curl --silent --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused \
    "http://127.0.0.1:$port/_stcore/health" >/dev/null || { cat dashboard.log; exit 1; }
# A server answers before it has run a page, so a browser asks for the user's and a published one.
PYTHONPATH=$checkout "$checkout/.venv/bin/python" - "http://127.0.0.1:$port" <<'PYTHON'
import sys
from tests.dashboard.browsing import chromium, expect, open_page

with chromium() as browser:
    tab = browser.new_page()
    for benchmark, text in {"small": "gch (active: test)", "pacs_study": "linear_transform"}.items():
        open_page(tab, f"{sys.argv[1]}/?benchmark={benchmark}")
        expect(tab.locator("table").first).to_contain_text(text)
    open_page(tab, f"{sys.argv[1]}/leaderboard?benchmark=small")
    expect(tab.get_by_role("table", name="published entries")).to_contain_text("An author")
PYTHON
"$environment/bin/noisebench" report
grep -q 'gch (active: test)' report/*.html
echo "noisebench works from $source"
