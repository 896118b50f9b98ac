#!/bin/bash
# Makes the least that passes for an OS image, as /test/image.bz2, and prints
# its SHA-256: image.sh SIZE
set -o errexit -o nounset
PATH=${PATH#/stand-ins:}
truncate -s "$1" /test/image
sfdisk --quiet /test/image <<TABLE
label: gpt
p1 : start=1MiB, size=1MiB, type=uefi, name=EFI-SYSTEM
p3 : start=2MiB, size=1MiB, name=USR-A, attrs="GUID:48,56"
p6 : start=3MiB, size=2MiB, name=OEM
p9 : start=5MiB, size=2MiB, name=ROOT
TABLE
# Flatcar's LTS releases have a hybrid MBR.
sfdisk --quiet --label-nested dos /test/image >/dev/null <<TABLE
label: dos
start=2048, size=2048, type=c, bootable
start=1, size=2047, type=ee
TABLE
printf 'boot code' | dd of=/test/image conv=notrunc status=none
mkfs.ext4 -q -O ^has_journal -L OEM -E offset=$((3 << 20)) /test/image 2M >/dev/null
head -c 8M /test/image | bzip2 >/test/image.bz2
rm /test/image
sha256sum </test/image.bz2 | cut -c 1-64

# shellcheck disable=SC2016 # This is the stand-in's text.
printf '#!/bin/bash\ncat /test/image.bz2 >"${@: -1}"\n' >/stand-ins/curl
chmod +x /stand-ins/curl
