#!/usr/bin/env bash
# Makes sure that the tests find MinIO, their S3 server, which Debian does not package.
set -euo pipefail

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/rove-dev/s3
if command -v minio >/dev/null || [[ -x $prefix/bin/minio ]]; then
    exit 0
fi

if ! command -v micromamba >/dev/null; then
    echo "The tests need an S3 server. Put MinIO's \`minio\` in the PATH, or install micromamba," \
        "with which this script fetches conda-forge's minio-server." >&2
    exit 1
fi

echo "Installing minio-server in $prefix"
# What an interrupted try has left would be refused.
rm -rf "$prefix"
micromamba create --yes --quiet --no-deps --override-channels --channel=conda-forge \
    --prefix "$prefix" minio-server
"$prefix/bin/minio" --version >/dev/null
