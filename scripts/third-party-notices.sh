#!/usr/bin/env bash
# Prints the licences of the libraries in the rove binary. A text that several share stands once.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export LC_ALL=C

command -v jq >/dev/null || {
    echo "third-party-notices: jq is missing: run scripts/install-packages.sh dist" >&2
    exit 1
}

linked=$(cargo tree --locked --package rove --edges normal,no-proc-macro --prefix none |
    cut -d ' ' -f 1,2 | sort -u)
crates=$(cargo metadata --locked --format-version 1 --filter-platform host-tuple |
    jq -r --arg linked "$linked" '
        ($linked | split("\n")) as $linked
        | .packages[] | "\(.name) v\(.version)" as $crate
        | select(.source != null and ($crate | IN($linked[])))
        | [$crate, .license // "see its files", .manifest_path, (.authors | join(", "))] | @tsv' |
    sort)

echo "The rove binary contains the following libraries. Their licence texts follow the list."
echo "A library that comes with no text is under the standard text of its licence, which is there too."
declare -A numbers
texts=()
while IFS=$'\t' read -r crate licence manifest authors; do
    folder=$(dirname "$manifest")
    printf '\n%s: %s\n' "$crate" "$licence"
    [[ -z $authors ]] || echo "    by $authors"
    # Some crates bundle C code, with licences of its own further down.
    while read -r file; do
        digest=$(sha256sum <"$folder/$file")
        if [[ -z ${numbers[$digest]:-} ]]; then
            texts+=("$folder/$file")
            numbers[$digest]=${#texts[@]}
        fi
        echo "    $file: text ${numbers[$digest]}"
    done < <(find "$folder" -type f -regextype posix-extended \
        -iregex '.*/(licen[cs]e|copying|copyright|notice|unlicense)[^/]*' \
        -not -name '*.rs' -printf '%P\n' | sort)
done <<<"$crates"

for index in "${!texts[@]}"; do
    printf '\n======== text %d ========\n\n' $((index + 1))
    cat "${texts[index]}"
done

printf '\n======== the web UI ========\n\n'
cat web-ui/dist/licenses.txt
