#!/bin/sh
# Writes the source archive of the last commit. Its bytes depend on nothing but that commit: git
# dates each file by it, and the settings that would change a mode or a line end are fixed here.
set -eu

if [ ! -e .git ]; then
	echo 'make dist: this is not a git checkout; clone the repository and run it there' >&2
	exit 2
fi
if ! git diff --quiet HEAD --; then
	echo 'make dist: the archive would lack the changes that are not committed; commit or stash them' >&2
	exit 2
fi

archive=$BUILD/sidecar-$VERSION.tar
mkdir -p "$BUILD"
git -c tar.umask=022 -c core.autocrlf=false -c core.eol=lf -c core.attributesFile=/dev/null \
	archive --format=tar --prefix="sidecar-$VERSION/" --output="$archive" HEAD
env -u GZIP gzip -9 --no-name --force "$archive"
sha256sum "$archive.gz"
