#!/bin/sh
# Builds OUTDIR/librowops.so. The build is reproducible: with the same toolkit, it gives the same
# bytes in any folder, at any time.
# Usage: build.sh OUTDIR [CAPABILITY]
#
# CAPABILITY is a number such as 89, a target such as compute_75, or a quoted list of them. The
# default list needs CUDA 12.9 or later. Set NVCC to choose the compiler, and SIDECAR_INCLUDE to the
# folder with sidecar's headers.
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ -z "$1" ]; then
	echo 'usage: build.sh OUTDIR [CAPABILITY]' >&2
	exit 2
fi
here=$(dirname "$0")

gencode=
for target in ${2:-sm_75 sm_80 sm_90 sm_100f sm_120 compute_90}; do
	case $target in
	sm_* | compute_*) ;;
	*) target=sm_$target ;;
	esac
	gencode="$gencode -gencode arch=compute_${target#*_},code=$target"
done

mkdir -p "$1"
# --strip-all drops the one thing that varies: the names of nvcc's temporary files.
# --exclude-libs hides the static CUDA runtime, which would clash with a host's.
# --no-device-link skips a step that is not needed, in which nvcc's threads race for one temporary
# file.
# shellcheck disable=SC2086 # gencode is a list of words.
"${NVCC:-nvcc}" -O2 -std=c++17 --threads 0 --no-device-link $gencode -cudart static -shared \
	-I "${SIDECAR_INCLUDE:-$here/../include}" -Xcompiler -fPIC,-fvisibility=hidden \
	-Xlinker -soname=librowops.so,--no-undefined,--exclude-libs=ALL,--strip-all \
	"$here/cuda.cu" "$here/rowops.c" "$here/checks.c" "$here/problem.c" -o "$1/librowops.so"
