#!/usr/bin/env bash
# Builds rove for aarch64, for the tests that run it under qemu, and prints the binary's path.
# Arguments go to `cargo build`. ROVE_CROSS_DIR names the folder that keeps what is built.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=aarch64-unknown-linux-gnu
linker=aarch64-linux-gnu-gcc
folder=$(realpath -m "${ROVE_CROSS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rove-cross}")
rustup_wait=30
# Under emulation these would take minutes for each guest. The rest builds far quicker unoptimized.
optimized=(
    cranelift-bforest cranelift-bitset cranelift-codegen cranelift-entity cranelift-frontend
    regalloc2 sha2@0.11 wasmparser@0.254 wasmtime-internal-cranelift zstd-sys
)

fail() {
    echo "build-cross: $*" >&2
    exit 1
}

command -v $linker >/dev/null || fail "$linker is missing: run scripts/install-packages.sh cross"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$linker
# These would override the flags below, and are meant for this machine's CPU.
unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS

release=$(rustc --version | cut -d ' ' -f 2)
installed=$(rustc --print sysroot)
kept=$folder/rust-$release
mkdir -p "$kept"

has_library() { [[ -d $1/lib/rustlib/$target/lib ]]; }

# Only once for each compiler: where rustup cannot download, it hangs.
ask_rustup() {
    [[ ! -e $kept/rustup-tried ]] && command -v rustup >/dev/null || return 0
    timeout $rustup_wait rustup target add $target >&2 ||
        echo "build-cross: rustup did not add $target; going on without it" >&2
    touch "$kept/rustup-tried"
}

build_library() {
    local library=lib/rustlib/src/rust/library source=$installed
    if [[ ! -d $source/$library ]]; then
        command -v micromamba >/dev/null ||
            fail "Rust has no library for $target: run \`rustup target add $target\`," \
                "or install rust-src $release, or micromamba to fetch that with"
        source=$kept/source
        rm -rf "$source"
        micromamba create --quiet --yes --no-deps --override-channels --channel=conda-forge \
            --prefix "$source" "rust-src==$release" >&2
    fi
    RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zforce-unstable-if-unmarked \
        cargo build --release --locked --package=sysroot --target $target \
        --target-dir "$kept/built" --manifest-path "$source/$library/Cargo.toml" "$@"
    local partial=$kept/partial/lib/rustlib/$target/lib
    mkdir -p "$partial"
    cp "$kept/built/$target/release/deps/"*.{rlib,rmeta} "$partial"
    mv "$kept/partial" "$kept/sysroot"
    rm -rf "$kept/built" "$kept/source"
}

settings=(profile.dev.{debug,debug-assertions,incremental}=false)
for package in "${optimized[@]}"; do
    settings+=("profile.dev.package.'$package'.opt-level=1")
done

has_library "$installed" || ask_rustup
if ! has_library "$installed"; then
    has_library "$kept/sysroot" || build_library "$@"
    export CARGO_ENCODED_RUSTFLAGS=--sysroot=$kept/sysroot
fi

cargo build --locked --package rove --target $target --target-dir "$folder/target" \
    "${settings[@]/#/--config=}" "$@"
echo "$folder/target/$target/debug/rove"
