#!/bin/sh
# Checks the C files in folders named windows, or those in $FILES, with MinGW and clang-tidy.
# The files in $SHARED_SOURCES, which Linux compiles too, get only MinGW's warnings.
# Usage: lint-windows.sh COMPILER_FLAG...   (`make lint` passes them, and $WINDOWS_CC)
set -eu

sources() {
	[ -z "${FILES:-}" ] || { echo "$FILES" | tr ' ' '\n'; return; }
	find . \( -name .git -o -name 'build*' -type d \) -prune -o -path '*/windows/*' -name '*.c' \
		-print | sort
}

jobs=$(getconf _NPROCESSORS_ONLN)
echo 'Windows: gcc -Werror'
# shellcheck disable=SC2086 # It may be several words.
sources | xargs -P "$jobs" -n 1 $WINDOWS_CC "$@" -O2 -Werror -c -o /dev/null
# shellcheck disable=SC2086 # So is the list.
[ -n "${FILES:-}" ] || echo $SHARED_SOURCES | xargs -P "$jobs" -n 30 $WINDOWS_CC "$@" -Werror -fsyntax-only
echo 'Windows: clang-tidy'
# MinGW's headers declare some functions of os/os.h too, with other names for their parameters.
off=-readability-inconsistent-declaration-parameter-name,-readability-redundant-declaration
sources | xargs -P "$jobs" -I{} clang-tidy --quiet --checks="$off" {} -- \
	--target=x86_64-w64-mingw32 "$@" -Werror -fno-caret-diagnostics \
	-Xclang -analyzer-config -Xclang max-nodes=50000
