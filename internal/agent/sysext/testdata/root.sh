#!/bin/bash
# root.sh ROOT PROGRAM ARGUMENT...
#
# Runs in a new mount namespace, and starts the program on a root in RAM, with a
# small partition and a systemctl that only takes notes. The host's files are read-only.
set -o errexit -o nounset
root=$1 program=$2
shift 2

mount -t tmpfs -o mode=755 tmpfs "$root"
cd "$root"
mkdir -p dev etc/default old opt/cni/bin persist proc run sys test tmp usr var/lib
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
mount --bind -o ro /usr usr
mount --bind -o ro /sys sys
# systemd-sysext makes loop devices.
mount --bind /dev dev
mount -t proc proc proc
mount -t tmpfs tmpfs run
ln -s ../usr/lib/os-release etc
echo root:x:0:0::/root:/bin/sh >etc/passwd
echo root:x:0: >etc/group
mkfs.ext4 -q test/partition 32M >/dev/null
mount -o loop test/partition persist
cp "$program" test/program
install /dev/stdin test/systemctl <<'SCRIPT'
#!/bin/sh
echo "$* $(cat /etc/default/app 2>/dev/null)" >>/test/calls
[ "$1" != show ] || cat /test/sshd-state
SCRIPT

pivot_root . old
cd /
umount --lazy /old
mount --make-rshared /
PATH=/test:/usr/bin:/usr/sbin TMPDIR=/tmp exec /test/program "$@"
