#!/bin/sh
# Stands in the place of build/bin/sidecar in the tests that shared.txt lists, and runs sidecar.exe.
# That finds Linux's compiler, git and ssh-keygen through fixtures/windows/bridge.c.
here=${0%/*}
[ "${CC:-}" != "$SHARED_CC" ] || unset CC
export WINEPATH="Z:$here/bridges" LC_ALL=C.UTF-8
unset TMPDIR
exec "$WINE" "$here/../bin/sidecar.exe" "$@"
