#!/bin/sh
# Builds the win_amd64 wheel from the Windows build.
set -eu
. packaging/staging.sh

native=$scratch/native
mkdir "$native"
cp "$WINDOWS/bin/sidecar.exe" "$WINDOWS/libexec/sidecar-probe.exe" "$WINDOWS"/lib/*.dll "$native"
cp -R "$WINDOWS_DEPS/licenses" "$native"
for package in mingw-w64-common gcc-mingw-w64-base; do
	cp "/usr/share/doc/$package/copyright" "$native/licenses/$package.txt"
done

rm -rf "$BUILD/windows-wheel"
SIDECAR_NATIVE=$native SIDECAR_WHEEL_PLATFORM=win_amd64 \
	"$BUILD/python-tools/bin/hatchling" build -t wheel -d "$BUILD/windows-wheel"
