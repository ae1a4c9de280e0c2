#!/usr/bin/env bash
# Makes the release archive, laid out for /usr/local, and prints its path. ROVE names the binary.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

built=$(realpath -m "${CARGO_TARGET_DIR:-target}")
rove=${ROVE:-$built/release/rove}
[[ -x $rove ]] || { echo "dist: there is no rove binary at $rove: run make dist" >&2; exit 1; }
name=rove-$("$rove" --version | cut -d ' ' -f 2)-$(uname -m)-linux

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
top=$work/$name
manual=$top/share/doc/rove

install -D "$rove" "$top/bin/rove"
strip --strip-debug "$top/bin/rove"

# The guests' libraries are whatever `rove setup` builds. Only what it fetches is kept between runs.
cache=$built/dist/cache/toolchain
fetched=(-name 'source-*' -o -name 'llvm-*' -o -name 'micromamba-*')
mkdir -p "$cache" "$top/lib/rove"
find "$cache" -mindepth 1 -maxdepth 1 -not \( "${fetched[@]}" \) -exec rm -rf {} +
ROVE_CACHE=${cache%/*} "$top/bin/rove" setup --fortran >/dev/null
# This lays out the sources of the BLAS and LAPACK. Their routines are compiled as users' links need them.
ROVE_CACHE=${cache%/*} "$top/bin/rove" cc -x c - -lopenblas -o "$work/empty" <<<'int main(void) {}'
# These belong to this machine's flang, and are quick to make again.
rm -rf "$cache"/fortran-*
find "$cache" -mindepth 1 -maxdepth 1 -type d -not \( "${fetched[@]}" \) -exec mv -t "$top/lib/rove" {} +

install -D -m 644 -t "$top/lib/systemd/system" packaging/*.service
install -D -m 644 packaging/rove.sysusers "$top/lib/sysusers.d/rove.conf"
while read -r shell path; do
    "$rove" completions "$shell" | install -D -m 644 /dev/stdin "$top/share/$path"
done <<END
bash bash-completion/completions/rove
fish fish/vendor_completions.d/rove.fish
zsh zsh/site-functions/_rove
END
install -D -m 644 -t "$manual" README.md CHANGELOG.md LICENSE-*
install -D -m 644 -t "$manual/samples" samples/*.[ch]
cp -r docs "$manual"
scripts/third-party-notices.sh >"$manual/THIRD-PARTY-NOTICES.txt"
# Rust's standard library is linked in too, and comes with notices of its own.
library=$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html
[[ ! -f $library ]] || install -m 644 "$library" "$manual/THIRD-PARTY-NOTICES-rust.html"

# The same files give the same bytes.
time=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
tar --create --directory "$work" --sort=name --mtime="@$time" --owner=0 --group=0 --numeric-owner \
    --mode=u+rw,go=rX "$name" | gzip --no-name >"$built/dist/$name.tar.gz"
(cd "$built/dist" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$built/dist/$name.tar.gz"
