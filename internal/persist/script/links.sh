# Flatcar runs no program from /etc, so liveboot's lie elsewhere. Each has a link
# in /etc/liveboot, which is the path that a person types.

readonly PROGRAMS=/var/liveboot/bin LINKS=/etc/liveboot

cmd_link() { relink "$PROGRAMS/persist" "$LINKS/persist"; }

# Links the declared programs, and unlinks those that have gone.
link_programs() {
	local path
	for path in "$LINKS"/*; do
		if [[ -L $path && ! -e $path ]]; then rm "$path" || return; fi
	done
	for path in "${!declared[@]}"; do
		if [[ $path == "$PROGRAMS"/* ]]; then relink "$path" "$LINKS/${path##*/}" || return; fi
	done
}
