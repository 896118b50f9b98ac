#!/bin/sh
# Put here by terraform-provider-liveboot's scripts/apt-install while it runs; safe to remove.
[ -z "${LIVEBOOT_APT_INSTALL:-}" ] || exit 101
