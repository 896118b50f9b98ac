# Declared files: the stored sets, and copying them into place.
#
# A set is a tree that mirrors the files' paths. Every installed path has an
# entry in a ledger, with the file that it shadows, if any. A ledger has to last
# just as long as the files that it lists, so there is one on the partition and
# one on the root filesystem.

readonly SETS=$MOUNT/declared
readonly PARTITION_LEDGER=$MOUNT/installed
readonly ROOT_LEDGER=/var/lib/liveboot/installed
# The kubelet would run a half-written manifest, but it skips dot files.
readonly STAGED=.liveboot.new

# Maps each declared path to its stored copy.
declare -A declared

load_declared() {
	local set path whole
	declared=()
	# Secrets come last, and so win while a path moves between the sets.
	for set in files secrets; do
		[[ -d $SETS/$set ]] || continue
		# An empty path ends a list that is whole. bash's wait cannot be asked: for a
		# process substitution, it now and then fails for no reason.
		whole=false
		while IFS= read -r -d '' path; do
			if [[ $path ]]; then declared[$path]=$SETS/$set$path; else whole=true; fi
		done < <(find "$SETS/$set/" -type f -printf '/%P\0' && printf '\0')
		[[ $whole == true ]] || return
	done
}

is_installed() {
	local path=$1 stored=${declared[$1]} modes
	[[ -f $path && ! -L $path ]] && modes=$(stat -c '%a %u %g' "$path" "$stored") || return
	[[ ${modes%$'
'*} == "${modes#*$'
'}" && $(exec sha256sum <"$path") == "$(exec sha256sum <"$stored")" ]]
}

ledger_entry() {
	local ledger=$ROOT_LEDGER dir
	for dir in "$MOUNT" "${!bound[@]}"; do
		if [[ $1 == "$dir"/* ]]; then ledger=$PARTITION_LEDGER; fi
	done
	printf '%s/%s' "$ledger" "$(printf '%s' "$1" | digest)"
}

enter_in_ledger() {
	local path=$1 entry new
	entry=$(ledger_entry "$path")
	new=${entry%/*}/$STAGED
	if [[ -d $entry ]]; then return; fi
	rm -rf "$new" && install -d -m 700 "$new" && printf '%s\0' "$path" >"$new/path" || return
	if [[ -e $path || -L $path ]]; then cp -a "$path" "$new/shadowed" || return; fi
	sync --file-system "$new" && mv -T "$new" "$entry"
}

install_file() {
	local path=$1 stored=${declared[$1]} new=${1%/*}/$STAGED
	if is_installed "$path"; then
		enter_in_ledger "$path"
		return
	fi
	# An empty directory may be left from files that were declared below it.
	if [[ -d $path && ! -L $path ]]; then rmdir "$path" || return; fi
	mkdir -p "${path%/*}/" &&
		install -m "$(stat -c %a "$stored")" -o 0 -g 0 "$stored" "$new" && sync "$new" &&
		enter_in_ledger "$path" && mv -T "$new" "$path"
}

# withdraw_file ENTRY PATH leaves the path as it was before it was declared.
withdraw_file() {
	local entry=$1 path=$2 new=${2%/*}/$STAGED gone=${1%/*}/$STAGED
	if [[ -e $entry/shadowed || -L $entry/shadowed ]]; then
		mkdir -p "${path%/*}/" && rm -f "$new" && cp -a "$entry/shadowed" "$new" && mv -T "$new" "$path" || return
	elif [[ ! -d $path ]]; then
		rm -f "$path" || return
	fi
	# Half an entry would say that the restored file had shadowed nothing.
	rm -rf "$gone" && mv -T "$entry" "$gone" && rm -rf "$gone"
}

# One bad path does not hold up the others. Pruning comes first, as a dropped
# file may stand where a new one needs a directory.
sync_files() {
	local entry path status=0
	load_declared || return
	for entry in "$PARTITION_LEDGER"/* "$ROOT_LEDGER"/*; do
		IFS= read -r -d '' path <"$entry/path" || return
		if [[ ! ${declared[$path]:-} ]] && ! withdraw_file "$entry" "$path"; then
			warn "could not remove $path, which is no longer declared"
			status=1
		fi
	done
	for path in "${!declared[@]}"; do
		if ! install_file "$path"; then
			rm -f "${path%/*}/$STAGED"
			warn "could not install $path"
			status=1
		fi
	done
	link_programs || status=1
	sync --file-system "$MOUNT" && return "$status"
}

# cmd_put SET COUNT replaces a set with the tar archive on standard input.
cmd_put() {
	local set=$1 count=$2 new old
	[[ $set == files || $set == secrets ]] || usage
	require_open
	install -d -m 700 "$SETS"
	new=$(mktemp -d "$SETS/$set.XXXXXX")
	if ! tar --extract --file - --directory "$new" --touch --same-permissions --no-same-owner ||
		[[ $(find "$new" -type f -printf . | wc -c) != "$count" ]]; then
		rm -rf "$new"
		die "the $set did not arrive whole, so the earlier ones stay"
	fi
	sync --file-system "$new"
	relink "${new##*/}" "$SETS/$set"
	for old in "$SETS/$set".*; do
		if [[ $old != "$new" ]]; then rm -rf "$old"; fi
	done
	sync_files
}

# relink TARGET LINK makes or replaces a symbolic link in one step.
relink() { ln -sfT "$1" "${2%/*}/$STAGED" && mv -T "${2%/*}/$STAGED" "$2"; }
