#!/bin/sh
# Packs, verifies, installs and loads each built variant of the example. Then it corrupts one byte
# of the library, to show that the host rejects it and falls back to the CPU.
# Usage: demo.sh BIN_FOLDER VARIANT_FOLDER...
set -eu

PATH=$(cd "$1" && pwd):$PATH
shift

# The hosts copy their packages to a store. The demo has its own, and leaves the user's alone.
XDG_CACHE_HOME=$(mktemp -d /var/tmp/sidecar-demo-XXXXXX)
export XDG_CACHE_HOME
trap 'rm -rf "$XDG_CACHE_HOME"' EXIT

run() {
	printf '\n$ %s\n' "$*"
	"$@"
}

fail() {
	echo "demo: $1" >&2
	exit 1
}

# Runs the host and checks that its output contains each argument. Its exit code would prove
# nothing, since it succeeds even when it falls back to the CPU.
expect_host_output() {
	output=$(run ./host --backend backends/rowops 2>&1)
	printf '%s\n' "$output"
	for words; do
		case $output in
		*"$words"*) ;;
		*) fail "the host should have said: $words" ;;
		esac
	done
}

flip_a_bit() {
	byte=$(od -An -tu1 -j 4096 -N 1 "$1")
	printf '%b' "\\0$(printf %o $((byte ^ 1)))" | dd of="$1" bs=1 seek=4096 conv=notrunc status=none
}

for variant; do (
	printf '\n== %s ==\n' "$variant"
	cd "$variant"
	rm -rf dist backends
	mkdir backends

	run pack --release --registry ./host
	verify_status=0
	run verify --release --registry ./host || verify_status=$?
	run unzip -q dist/*.zip -d backends/rowops
	case ${variant##*/}:$verify_status in
	*:0) expect_host_output 'rmsnorm on the backend' ;;
	cuda:3)
		echo 'The bytes are right, but this machine cannot run them, so nothing is to be uploaded.'
		expect_host_output 'backend refused' 'rmsnorm on the CPU'
		;;
	*) fail "verify --release exited with $verify_status" ;;
	esac

	run flip_a_bit backends/rowops/librowops.so
	expect_host_output 'integrity-failed' 'rmsnorm on the CPU'
); done
[ $# -gt 1 ] || printf '\nThere is no nvcc on PATH, so the CUDA variant was not built.\n'
