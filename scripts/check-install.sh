#!/usr/bin/env bash
# Installs Rove as a user would, and has it build a job and run it, alone and on a grid, outside
# the checkout.
#
#   check-install.sh archive FILE   unpacks an archive that `make dist` has made
#   check-install.sh cargo          runs `cargo install` on the last commit, in CARGO_TARGET_DIR if set
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
patience=600
work=$(mktemp -d)
prefix=$work/prefix
services=()

clean_up() {
    for ((i = ${#services[@]} - 1; i >= 0; i--)); do
        kill "${services[i]}" 2>/dev/null && wait "${services[i]}" || true
    done
    rm -rf "$work"
}
trap clean_up EXIT

fail() {
    echo "check-install: $*" >&2
    tail -n 20 "$work"/*.log >&2 2>/dev/null || true
    exit 1
}

from_archive() {
    (cd "$(dirname "$1")" && sha256sum --check --quiet "$(basename "$1").sha256")
    mkdir "$prefix"
    tar --extract --file "$1" --directory "$prefix" --strip-components=1
    local file
    for file in share/doc/rove/{LICENSE-MIT,LICENSE-APACHE,THIRD-PARTY-NOTICES.txt,docs/grid.md} \
        share/bash-completion/completions/rove lib/systemd/system/rove-{server,agent}.service; do
        [[ -s $prefix/$file ]] || fail "the archive has no $file"
    done
    cp "$prefix"/share/doc/rove/samples/*.[ch] "$work"
    check_libraries
    check_units
}

# The archive has the guests' libraries, so only Fortran's modules are built. LLVM may have to be fetched.
check_libraries() {
    export ROVE_CACHE=$work/cache
    printf '#include <iostream>\nint main() { std::cout << sizeof(long); }\n' >"$work/long.cc"
    "$prefix/bin/rove" c++ "$work/long.cc" -o "$work/long.wasm"
    [[ $(cd "$work" && "$prefix/bin/rove" run long.wasm) == 8 ]] || fail "a C++ program fails"
    printf 'print "(i0)", kind(1d0)\nend\n' >"$work/kind.f90"
    "$prefix/bin/rove" fc "$work/kind.f90" -o "$work/kind.wasm"
    [[ $(cd "$work" && "$prefix/bin/rove" run kind.wasm) == 8 ]] || fail "a Fortran program fails"
    local built
    built=$(find "$ROVE_CACHE" -path '*/toolchain/*' -prune -not -name 'llvm-*' -not -name 'micromamba-*' \
        -not -name 'fortran-*' -print)
    [[ -z $built ]] || fail "the archive lacks $built"
}

# systemd only warns of a setting that it does not understand, so any word from it is a failure.
check_units() {
    command -v systemd-analyze >/dev/null ||
        fail "systemd-analyze is missing: run scripts/install-packages.sh dist"
    sed -i "s|=/usr/local/|=$prefix/|" "$prefix"/lib/systemd/system/*.service
    local said
    said=$(systemd-analyze verify "$prefix"/lib/systemd/system/*.service 2>&1) ||
        fail "systemd refuses the units: $said"
    [[ $said != *rove-* ]] || fail "systemd warns of the units: $said"
}

from_cargo() {
    [[ -z ${CARGO_TARGET_DIR:-} ]] || CARGO_TARGET_DIR=$(realpath -m "$CARGO_TARGET_DIR")
    (cd "$work" && cargo install --locked --git "file://$root" --root "$prefix" rove)
    cp "$root"/samples/*.[ch] "$work"
}

case "${1:-} $#" in
    "archive 2") from_archive "$2" ;;
    "cargo 1") from_cargo ;;
    *) fail "usage: check-install.sh archive FILE | cargo" ;;
esac

cd "$work"
unset ROVE_SERVER ROVE_TOKEN "${!OMP_@}"
export XDG_DATA_HOME=$work/data
rove() { timeout $patience "$prefix/bin/rove" "$@"; }

service() {
    "$prefix/bin/rove" "$@" 2>"$1.log" &
    services+=($!)
}

rove cc -O2 -fopenmp heat.c -o heat.wasm -lm
rove run heat.wasm --threads 2 --output alone -- 64 100 >alone.txt 2>run.log ||
    fail "the job fails alone"

service server --listen 127.0.0.1:0
until [[ -s data/rove/server/url ]]; do
    kill -0 "${services[0]}" 2>/dev/null || fail "the server has stopped"
    sleep 0.05
done
service agent --name installed
job=$(rove submit heat.wasm --threads 2 -- 64 100)
rove wait "$job" || fail "the job fails on a grid"
rove logs "$job" 2>/dev/null | cmp - alone.txt || fail "the grid's output differs"
rove fetch "$job" --output grid >fetch.log 2>&1 || fail "its files cannot be fetched"
cmp {grid,alone}/heat.ppm || fail "the grid's picture differs"
page=$(curl -qfsS --noproxy '*' "$(<data/rove/server/url)/")
[[ $page == *'<script'* ]] || fail "the server has no web UI"
echo "The installed rove built a job and ran it, alone and on a grid, with the same result."
