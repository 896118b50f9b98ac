#!/usr/bin/env bash
# Makes two later releases of the OS: one that only has another number, and one
# whose /usr is cut short. later.sh OUT SYSTEM FILES VERSION NEXT BROKEN
set -euo pipefail
out=$1 system=$2 version=$4 next=$5 broken=$6
initrd=$out/initrd

pack() {
	mkdir -p "$out/$1/release"
	cp "$system/release/flatcar_production_pxe.vmlinuz" "$out/$1/release"
	(cd "$initrd" && find . | cpio --quiet -o -H newc) >"$out/$1/release/flatcar_production_pxe_image.cpio"
}

mkdir "$initrd"
gzip --decompress --stdout "$system/release/flatcar_production_pxe_image.cpio.gz" | cpio --quiet -i -d -D "$initrd"
unsquashfs -quiet -no-progress -dest "$out/usr" "$initrd/usr.squashfs"
sed -i "s/$version/$next/" "$out/usr/lib/os-release"
mksquashfs "$out/usr" "$initrd/usr.squashfs" -noappend -comp lz4 -quiet -no-progress
pack "$next"
truncate --size 1M "$initrd/usr.squashfs"
pack "$broken"
rm -rf "$initrd" "${out:?}/usr"
