#!/usr/bin/env bash
# Makes a disk image with Flatcar's partitions, at far smaller sizes, that BIOS
# and UEFI both boot: disk.sh OUT OS FILES
set -euo pipefail
out=$1 os=$2 files=$3
work=$out/work
image=$work/image
mkdir -p "$work/oem" "$out/release"

usr_mib=$(($(stat -c %s "$os/usr.squashfs") / 1048576 + 1))
truncate -s "$((usr_mib + 76))M" "$image"
sfdisk --quiet "$image" <<TABLE
label: gpt
p1 : start=1MiB, size=32MiB, type=uefi, name=EFI-SYSTEM
p2 : start=33MiB, size=2MiB, type=21686148-6449-6E6F-744E-656564454649, name=BIOS-BOOT
p3 : start=35MiB, size=${usr_mib}MiB, name=USR-A
p4 : size=1MiB, name=USR-B
p6 : size=4MiB, name=OEM
p7 : size=1MiB, name=OEM-CONFIG
p9 : size=32MiB, type=3884DD41-8582-4404-B9A8-E9B84F2DF50E, name=ROOT
TABLE

start_of() { sfdisk --json "$image" | jq --arg name "$1" '.partitiontable.partitions[] | select(.name == $name).start'; }
fill() { dd if="$2" of="$image" bs=1M seek="$(($(start_of "$1") * 512))" oflag=seek_bytes conv=notrunc status=none; }

# point_to SECTOR FILE OFFSET writes a number below 2^24, least byte first.
point_to() {
	printf '%b' "$(printf '\\x%02x' $(($1 & 255)) $(($1 >> 8 & 255)) $(($1 >> 16)))" | dd of="$2" bs=1 seek="$3" conv=notrunc status=none
}

grub=(--prefix '(,gpt1)/grub' part_gpt fat ext2 normal linux regexp test configfile)
grub-mkimage --format i386-pc --output "$work/core.img" "${grub[@]}" biosdisk
grub-mkimage --format x86_64-efi --output "$work/bootx64.efi" "${grub[@]}"
# GRUB's first sector and its second each hold the place of what comes next.
head -c 440 /usr/lib/grub/i386-pc/boot.img | dd of="$image" conv=notrunc status=none
point_to "$(start_of BIOS-BOOT)" "$image" $((0x5c))
point_to $(($(start_of BIOS-BOOT) + 1)) "$work/core.img" $((0x1f4))
fill BIOS-BOOT "$work/core.img"

mkfs.vfat -C -n EFI-SYSTEM "$work/esp" 32768 >/dev/null
mmd -i "$work/esp" ::efi ::efi/boot ::grub
mcopy -i "$work/esp" "$work/bootx64.efi" ::efi/boot
mcopy -i "$work/esp" "$files/grub.cfg" ::grub
mcopy -i "$work/esp" "$os/release/flatcar_production_pxe.vmlinuz" ::vmlinuz
mcopy -i "$work/esp" "$os/initrd.cpio" ::initrd
fill EFI-SYSTEM "$work/esp"
fill USR-A "$os/usr.squashfs"

# Flatcar has this flag on the EFI partition, which not every host can mount.
touch "$work/oem/first_boot"
mkfs.ext4 -q -L OEM -O ^has_journal -d "$work/oem" "$work/oem.img" 4M >/dev/null
fill OEM "$work/oem.img"
mkfs.ext4 -q -L ROOT -T default -b 4096 -E resize=2G "$work/root.img" 32M >/dev/null
fill ROOT "$work/root.img"

lbzip2 -1 --stdout "$image" >"$out/release/flatcar_production_image.bin.bz2"
rm -rf "$work"
