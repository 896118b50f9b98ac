#!/bin/sh
# The vendor data of a hosting provider that gives out root's password, and installs no key for it.
set -eu
rm -f /root/.ssh/authorized_keys
echo root:PASSWORD | chpasswd
printf 'PermitRootLogin yes\nPasswordAuthentication yes\n' >/etc/ssh/sshd_config.d/10-root.conf
systemctl reload ssh
