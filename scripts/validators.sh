#!/bin/sh
# Installs into build/ the third-party validators of our output that Debian does not package.
set -eu
cd "$(dirname "$0")/.."

fetch() {
	"${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-warn-conflicts \
		--target build/validators "$@"
}

# CycloneDX's published schemas, for the SBOM.
[ -d build/validators/jsonschema ] || fetch jsonschema==4.23.0
[ -d build/validators/cyclonedx ] || fetch --no-deps cyclonedx-python-lib==11.14.0

# actionlint checks the example workflow.
if ! command -v actionlint >/dev/null && command -v micromamba >/dev/null; then
	[ -d build/actionlint ] || micromamba create -qy -p "$PWD/build/actionlint" -c conda-forge actionlint ||
		echo 'actionlint could not be installed, so its test will be skipped' >&2
fi
