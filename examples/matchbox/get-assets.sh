#!/usr/bin/env bash
# Puts Flatcar's kernel and initrd into Matchbox's assets, once their signatures
# are verified: get-assets.sh CHANNEL VERSION ASSETS_DIRECTORY
set -euo pipefail
if (($# != 3)); then
	echo "usage: $0 CHANNEL VERSION ASSETS_DIRECTORY" >&2
	exit 2
fi
release=https://$1.release.flatcar-linux.net/amd64-usr/$2
key=https://www.flatcar.org/security/image-signing-key/Flatcar_Image_Signing_Key.asc
fingerprint=F88CFEDEFF29A5B4D9523864E25D9AED0593B34A

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
curl --fail --location --silent --show-error "$key" | gpg --homedir "$work" --quiet --no-autostart --import
gpg --homedir "$work" --export "$fingerprint" >"$work/flatcar.gpg"

for file in flatcar_production_pxe.vmlinuz flatcar_production_pxe_image.cpio.gz; do
	curl --fail --location --output "$work/$file" "$release/$file" --output "$work/$file.sig" "$release/$file.sig"
	gpgv --keyring "$work/flatcar.gpg" "$work/$file.sig" "$work/$file"
	install -D -m 644 "$work/$file" "$3/flatcar/$2/$file"
done
