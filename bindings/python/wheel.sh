#!/bin/sh
# Builds the manylinux_2_28 wheel: against glibc 2.28, with every other library inside the wheel.
set -eu
. packaging/staging.sh

cpu=$(uname -m)
tools=$(realpath "$BUILD/python-tools/bin")
sysroot=$(realpath "$BUILD/sysroot-2.28/$cpu-conda-linux-gnu/sysroot")
out=$BUILD/manylinux

# shellcheck disable=SC2086 # CC may be several words.
locate() {
	for file; do
		realpath -e "$($CC -print-file-name="$file")"
	done
}

# The linker takes only what is called from a static library: from libcrypto, that is SHA-256.
# auditwheel copies two shared ones: Debian has no static cJSON, and users must be able to replace
# Nettle, which libarchive calls and which has the LGPL.
crypto=$(locate libcrypto.a)
zlib=$(locate libz.a)
others=$(locate libarchive.a libzstd.a liblz4.a liblzma.a libbz2.a libcjson.so libnettle.so | xargs)
demangler=$(locate libsupc++.a)

# This system's headers come last, so only those of the other libraries are used.
$MAKE BUILD="$out" CC="$CC --sysroot=$sysroot -B$sysroot/usr/lib64" CFLAGS=-O2 \
	CPPFLAGS="-idirafter /usr/include -idirafter /usr/include/$cpu-linux-gnu" \
	LDFLAGS="-s -L$sysroot/lib64 -L$sysroot/usr/lib64 -Wl,--gc-sections,--no-undefined" \
	DEP_LIBS="$others $zlib $crypto" CRYPTO_LIBS="$crypto" ZLIB_LIBS="$zlib" python

cp -R "$out/python/gpu_sidecar/native" "$scratch/native"
mkdir "$scratch/native/licenses"
for library in $others $zlib $crypto $demangler; do
	add_notice "$library" "$scratch/native/licenses"
done

quietly() {
	"$@" >"$scratch/log" 2>&1 || {
		cat "$scratch/log" >&2
		exit 1
	}
}

export PATH="$tools:$PATH" SIDECAR_NATIVE="$scratch/native"
quietly hatchling build -t wheel -d "$scratch/built"
rm -rf "$BUILD/wheel"
quietly auditwheel repair --only-plat --plat "manylinux_2_28_$cpu" -w "$BUILD/wheel" \
	"$scratch"/built/*.whl
ls "$BUILD"/wheel/*.whl
