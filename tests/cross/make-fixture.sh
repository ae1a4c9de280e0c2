#!/usr/bin/env bash
# Makes a stored checkpoint on aarch64, under qemu: make-fixture.sh ROVE AARCH64_ROVE FOLDER
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# The guest is compiled natively, and only run under qemu.
{
    echo '#!/bin/bash'
    printf '[[ $1 != cc ]] || exec %q "$@"\n' "$(realpath "$1")"
    printf 'exec %q -L /usr/aarch64-linux-gnu %q "$@"\n' "$(command -v qemu-aarch64)" "$(realpath "$2")"
} >"$scratch/rove"
chmod +x "$scratch/rove"
"$(dirname "$0")/../local/fixtures/make.sh" "$scratch/rove" "$3"
