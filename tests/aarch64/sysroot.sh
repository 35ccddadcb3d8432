#!/bin/sh
# Unpacks this Debian's arm64 builds of sidecar's dependencies into a folder. apt keeps its lists
# there too, so nothing is installed, the system's packages are untouched, and root is not needed.
# Usage: sysroot.sh FOLDER
set -eu

[ ! -e "$1/ready" ] || exit 0
mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
root=$(cd "$1" && pwd)
: >"$root/apt/status"

apt() {
	apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
		-o Dir::State::Lists="$root/apt/lists" -o Dir::State::Status="$root/apt/status" \
		-o Dir::Cache="$root/apt" -o APT::Sandbox::User="$(id -un)" "$@"
}

# One source that has no arm64 must not stop the others.
apt update || true
apt install --yes --download-only --no-install-recommends libc6-dev libarchive-dev libcjson-dev \
	libcmocka-dev libcurl4-openssl-dev liblz4-dev libssl-dev libzstd-dev zlib1g-dev
for package in "$root"/apt/archives/*.deb; do
	dpkg-deb --extract "$package" "$root"
done
# An absolute link would lead out of the folder.
find "$root" -type l -lname '/*' | while IFS= read -r link; do
	ln -sfnr "$root$(readlink "$link")" "$link"
done
rm -r "${root:?}/apt"
: >"$root/ready"
