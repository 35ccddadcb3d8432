#!/bin/sh
# Unpacks the source archive away from the checkout, and builds and tests it as a user would.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar -xzf "$BUILD/sidecar-$VERSION.tar.gz" -C "$scratch"
env -u BUILD -u MAKEFLAGS make --no-print-directory -C "$scratch/sidecar-$VERSION" test
echo "$BUILD/sidecar-$VERSION.tar.gz builds and passes its tests"
