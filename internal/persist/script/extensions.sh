# System extensions. Each is stored as NAME/SHA256.raw, with a link NAME/current.

readonly EXTENSIONS=$MOUNT/extensions
readonly BORROWED=$MOUNT/borrowed
readonly EXTENSION_LINKS=/run/extensions

# Prints a line for each: NAME SHA256.
stored_extensions() {
	local current
	for current in "$EXTENSIONS"/*/current; do
		[[ -f $current ]] || continue
		printf '%s %s\n' "$(basename "${current%/*}")" "$(basename "$(readlink "$current")" .raw)"
	done
}

# The lock is closed here, lest whatever serves a mounted image keep it.
refresh_extensions() {
	local status=0
	systemd-sysext refresh >&2 9>&- && systemctl daemon-reload || status=$?
	# A connection that arrives while /usr is swapped finds no unit to serve it,
	# and systemd then closes the port for good.
	if [[ $(systemctl show --property ActiveState --value sshd.socket) == failed ]]; then systemctl --no-block restart sshd.socket; fi
	return "$status"
}

merge_extensions() {
	local stored name sha256
	stored=$(stored_extensions) || return
	[[ $stored ]] || return 0
	mkdir -p "$EXTENSION_LINKS" || return
	while read -r name sha256; do
		relink "$EXTENSIONS/$name/$sha256.raw" "$EXTENSION_LINKS/$name.raw" || return
	done <<<"$stored"
	refresh_extensions
}

unmerge_extensions() {
	local link
	for link in "$EXTENSION_LINKS"/*.raw; do
		if [[ $(readlink "$link") == "$EXTENSIONS"/* ]]; then rm "$link" || return; fi
	done
	refresh_extensions
}

# download URL SHA256 FILE
download() {
	local new=${3%/*}/$STAGED got
	if ! curl --fail --silent --show-error --location --globoff --proto '=http,https' \
		--retry 3 --connect-timeout 20 --speed-limit 1024 --speed-time 60 --output "$new" --url "$1"; then
		rm -f "$new"
		die "the node could not download the image; check its route to the boot server or mirror"
	fi
	got=$(digest <"$new")
	if [[ $got != "$2" ]]; then
		rm -f "$new"
		die "the download has SHA-256 $got rather than $2; check the mirror"
	fi
	sync "$new"
	mv -T "$new" "$3"
}

require_extension_name() { [[ $1 =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]] || die "'$1' cannot be the name of an extension"; }

cmd_drop_extension() {
	require_extension_name "$1"
	require_open
	rm -f "$EXTENSION_LINKS/$1.raw"
	refresh_extensions
	rm -rf "${EXTENSIONS:?}/$1"
}

# store_image NAME SHA256 reads the image's URL from standard input.
store_image() {
	local url image=$EXTENSIONS/$1/$2.raw
	require_extension_name "$1"
	[[ $2 =~ ^[0-9a-f]{64}$ ]] || die "'$2' is not a SHA-256 digest"
	require_open
	url=$(cat)
	mkdir -p "${image%/*}"
	if [[ ! -f $image || $(digest <"$image") != "$2" ]]; then
		download "$url" "$2" "$image"
	fi
}

# cmd_borrow NAME SHA256 PROGRAM copies a program out of another version of an
# extension. The image is merged only for that, and no boot would merge it.
cmd_borrow() {
	local name=$1 sha256=${2,,} status=0
	store_image "$name" "$sha256"
	relink "$EXTENSIONS/$name/$sha256.raw" "$EXTENSION_LINKS/$name.raw"
	refresh_extensions && install -D --target-directory "$BORROWED" "/usr/bin/$3" || status=$?
	merge_extensions
	return "$status"
}

# cmd_put_extension NAME SHA256
cmd_put_extension() {
	local name=$1 sha256=${2,,} old
	local image=$EXTENSIONS/$name/$sha256.raw
	store_image "$name" "$sha256"
	relink "$sha256.raw" "$EXTENSIONS/$name/current"
	sync --file-system "$image"
	merge_extensions
	for old in "$EXTENSIONS/$name"/*.raw; do
		if [[ $old != "$image" ]]; then rm "$old"; fi
	done
}
