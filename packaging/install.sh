#!/bin/sh
# Installs sidecar or removes it, from one list of files. Whatever names another of them does so by
# a relative path, so the tree works where it is moved to.
# Usage: install.sh install|uninstall   (packaging.mk sets the folders)
set -eu
umask 022

action=$1
here=packaging
DESTDIR=${DESTDIR:-}

for folder in "$BINDIR" "$LIBDIR" "$LIBEXECDIR" "$INCLUDEDIR" "$DATADIR" "$MANDIR"; do
	case $folder in
	/*) ;;
	*)
		echo "make $action: $folder is not absolute; give a PREFIX such as \"\$HOME/.local\"" >&2
		exit 2
		;;
	esac
done

# Removes what is at the path. True where something new is to be put there.
make_room() {
	rm -f "$DESTDIR$1" || exit
	[ "$action" = install ] || return 1
	mkdir -p "$DESTDIR${1%/*}" || exit
}

# MODE SOURCE PATH
copy() {
	if make_room "$3"; then install -m "$1" "$2" "$DESTDIR$3"; fi
}

# FOLDER SOURCE...
copy_into() {
	folder=$1
	shift
	for source; do
		copy 644 "$source" "$folder/${source##*/}"
	done
}

# TARGET PATH
link() {
	if make_room "$2"; then ln -s "$1" "$DESTDIR$2"; fi
}

# FROM TO
relative() {
	realpath --canonicalize-missing --no-symlinks --relative-to="$1" "$2"
}

for_sed() {
	printf '%s\n' "$1" | sed 's/[\\&|]/\\&/g'
}

# TEMPLATE FOLDER BASE: the template reaches the other folders from BASE.
fill_in() {
	name=${1##*/}
	make_room "$2/${name%.in}" || return 0
	sed -e "s|@VERSION@|$VERSION|" -e "s|@SONAME@|$SONAME|" \
		-e "s|@PREFIX@|$(for_sed "$pc_prefix")|" \
		-e "s|@BINDIR@|$(for_sed "$(relative "$3" "$BINDIR")")|" \
		-e "s|@LIBDIR@|$(for_sed "$(relative "$3" "$LIBDIR")")|" \
		-e "s|@LIBEXECDIR@|$(for_sed "$(relative "$3" "$LIBEXECDIR")")|" \
		-e "s|@INCLUDEDIR@|$(for_sed "$(relative "$3" "$INCLUDEDIR")")|" \
		-e "s|@DATADIR@|$(for_sed "$(relative "$3" "$DATADIR")")|" \
		"$1" >"$DESTDIR$2/${name%.in}"
}

# pkg-config leaves out the system's own folders only where they are spelt plainly.
pc_prefix="\${pcfiledir}/$(relative "$LIBDIR/pkgconfig" "$PREFIX")"
[ "$PREFIX" != /usr ] || pc_prefix=/usr

copy 755 "$BUILD/bin/sidecar" "$BINDIR/sidecar"
copy 755 "$BUILD/libexec/sidecar-probe" "$LIBEXECDIR/sidecar/sidecar-probe"
for verb in pack verify; do
	link "$(relative "$LIBEXECDIR/sidecar" "$BINDIR/sidecar")" "$LIBEXECDIR/sidecar/$verb"
done

copy_into "$INCLUDEDIR" include/*.h
copy 644 "$BUILD/lib/libsidecar.a" "$LIBDIR/libsidecar.a"
copy 644 "$BUILD/lib/$SONAME" "$LIBDIR/libsidecar.so.$VERSION"
link "libsidecar.so.$VERSION" "$LIBDIR/$SONAME"
link "$SONAME" "$LIBDIR/libsidecar.so"
fill_in "$here/sidecar.pc.in" "$LIBDIR/pkgconfig" "$PREFIX"
for template in "$here"/cmake/*.in; do
	fill_in "$template" "$LIBDIR/cmake/sidecar" "$LIBDIR/cmake/sidecar"
done
copy_into "$LIBDIR/cmake/sidecar" "$here"/cmake/*.cmake

copy_into "$DATADIR/sidecar/policies" verify/qualify/policies/*.json
copy_into "$DATADIR/doc/sidecar" README.md LICENSE
copy_into "$DATADIR/doc/sidecar/docs" docs/*.md docs/*.svg
find examples -type f | while read -r example; do
	copy 644 "$example" "$DATADIR/doc/sidecar/$example"
done
for section in 1 3 5; do
	copy_into "$MANDIR/man$section" docs/man/*."$section"
done
sed -n 's/^\t\(sidecar_[a-z_]*\);$/\1/p' runtime/linux/libsidecar.map | while read -r function; do
	if make_room "$MANDIR/man3/$function.3"; then
		echo '.so man3/sidecar.3' >"$DESTDIR$MANDIR/man3/$function.3"
	fi
done
copy 644 "$here/completions/sidecar.bash" "$DATADIR/bash-completion/completions/sidecar"
copy_into "$DATADIR/zsh/site-functions" "$here/completions/_sidecar"

if [ "$action" = uninstall ]; then
	for folder in "$LIBEXECDIR" "$LIBDIR/cmake" "$DATADIR" "$DATADIR/doc"; do
		[ ! -d "$DESTDIR$folder/sidecar" ] || find "$DESTDIR$folder/sidecar" -type d -empty -delete
	done
	echo "Removed sidecar from $DESTDIR$PREFIX"
elif [ -z "$DESTDIR" ]; then
	echo "Installed sidecar $VERSION in $PREFIX"
	echo "A host that links $SONAME finds it through an RPATH, or after ldconfig."
fi
