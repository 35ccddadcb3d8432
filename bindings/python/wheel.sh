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
# Debian has no static cJSON, so auditwheel copies the shared one.
crypto=$(locate libcrypto.a)
zlib=$(locate libz.a)
others=$(locate libarchive.a libzstd.a liblz4.a libcjson.so | xargs)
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

SIDECAR_NATIVE=$scratch/native "$tools/python" -m hatchling build -t wheel -d "$scratch/built" >/dev/null
rm -rf "$BUILD/wheel"
"$tools/auditwheel" repair --only-plat --plat "manylinux_2_28_$cpu" -w "$BUILD/wheel" \
	"$scratch"/built/*.whl 2>"$scratch/log" || {
	cat "$scratch/log" >&2
	exit 1
}
ls "$BUILD"/wheel/*.whl
