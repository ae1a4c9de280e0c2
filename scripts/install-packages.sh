#!/usr/bin/env bash
# Installs the missing packages of the named groups in packages.txt.
set -euo pipefail

list=$(dirname "${BASH_SOURCE[0]}")/packages.txt
mapfile -t wanted < <(awk -v groups=" $* " '
    /^\[/ { chosen = index(groups, " " substr($1, 2, length($1) - 2) " "); next }
    chosen && /^[a-z]/ { print $1 }' "$list")

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so install the counterparts of these yourself: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}"
# A source that has nothing to do with these packages may fail to update.
"${as_root[@]}" apt-get update --quiet || true
"${as_root[@]}" apt-get install --yes --quiet --no-install-recommends "${missing[@]}"
