#!/bin/bash
# Applies a tag of a git repository with masterless Puppet.
#
#   puppet run          run now, unless a run is going, and print the outcome as JSON
#   puppet run --wait   the same, but wait for a run that is going, and then run
#   puppet timers       start the timer anew, after its unit has changed
set -euo pipefail
shopt -s nullglob inherit_errexit
umask 022

config=/etc/liveboot/puppet.d
keys=/etc/puppet-git
outcome=/run/liveboot/puppet.json
log=/run/liveboot/puppet.log
state=/var/lib/liveboot/puppet
if mountpoint --quiet /persist; then state=/persist/puppet; fi
# A link to the last whole checkout.
current=$state/environments/production

# What the outcome will say.
result=failed ran_tag='' ran_commit='' detail=''

note() { detail+=${detail:+; }$1; }

fail() {
	note "$1"
	exit 1
}

print_outcome() {
	jq --null-input --compact-output --arg result "$result" --arg tag "$ran_tag" --arg commit "$ran_commit" --arg detail "$detail" \
		'{$result, $tag, $commit, at: (now | todate), $detail} | del(.[] | select(. == ""))'
}

finish() {
	[[ $result != failed || $detail ]] || note "the run was cut short; see $log"
	print_outcome >"$outcome.new"
	mv "$outcome.new" "$outcome"
	cat "$outcome" >&3
}

# logged PATTERN prints the start of the log's first line that matches. A warning,
# or a fact that could not be resolved, is never why a run failed.
logged() { sed -n -E "/^(Error: Facter|[Ww]arning|hint):/d; /$1/{p;q}" "$log" | tr -d '\r' | cut -c 1-400 | grep --text .; }

setting() { jq --raw-output ".$1" <<<"$settings"; }

# recorded KEY prints what the last checkout was fetched as.
recorded() { git config --file "$current/.git/config" "$1"; }

# remote_git SECONDS ARGUMENT...
remote_git() {
	local status=0 ssh='ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o ConnectTimeout=15 -o ServerAliveInterval=15'
	if [[ -e $keys/deploy_key ]]; then ssh+=" -o IdentitiesOnly=yes -i $keys/deploy_key"; fi
	if [[ -e $keys/known_hosts ]]; then ssh+=" -o UserKnownHostsFile=$keys/known_hosts"; fi
	GIT_SSH_COMMAND=$ssh GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=60 \
		timeout --kill-after 5 "$1" git -c gc.auto=0 -c maintenance.auto=false "${@:2}" 3>&- 9>&- || status=$?
	if ((status == 124 || status == 137)); then echo "git did not finish within $1 seconds" >&2; fi
	return "$status"
}

# Undoes edits to the last checkout, and fails if there is no sound one.
restore_checkout() {
	rm -f "$current/.git/index.lock"
	git -C "$current" --git-dir .git reset --quiet --hard --recurse-submodules &&
		git -C "$current" --git-dir .git clean --quiet -ffdx &&
		git -C "$current" submodule --quiet foreach --recursive git clean --quiet -ffdx
} &>/dev/null

# The link moves only once the new checkout is whole, submodules and all.
fetch_checkout() {
	local new
	new=$(mktemp --directory "$state/checkouts/XXXXXX") &&
		git init --quiet "$new" &&
		git -C "$new" remote add origin "$repository" &&
		git -C "$new" config liveboot.tag "$tag" &&
		remote_git 600 -C "$new" fetch --quiet --no-tags origin "refs/tags/$tag:refs/tags/$tag" &&
		git -C "$new" checkout --quiet --detach "refs/tags/$tag^{commit}" &&
		remote_git 600 -C "$new" submodule --quiet update --init --recursive &&
		sync --file-system "$new" &&
		ln -sfT "$new" "$state/link" &&
		mv -T "$state/link" "$current"
}

prune_checkouts() {
	local old
	for old in "$state"/checkouts/*; do
		[[ $old -ef $current ]] || rm -rf "$old"
	done
}

update_checkout() {
	local usable=false refs id ref wanted='' reason
	if restore_checkout && [[ $(recorded remote.origin.url) == "$repository" ]]; then usable=true; fi
	if refs=$(remote_git 20 ls-remote --tags -- "$repository" "refs/tags/$tag"); then
		while read -r id ref; do
			if [[ $ref == "refs/tags/$tag" ]]; then wanted=$id; fi
		done <<<"$refs"
		[[ $wanted ]] || fail "$repository has no tag $tag; push it, or correct the tag"
		if $usable && [[ $(git -C "$current" rev-parse --quiet --verify "refs/tags/$tag") == "$wanted" ]]; then return; fi
		if fetch_checkout; then return; fi
	fi
	reason="could not fetch $tag ($(logged . || true))"
	$usable || fail "$reason, and the node has no earlier checkout of $repository"
	note "$reason, so the last checkout, of $(recorded liveboot.tag), was used"
}

apply() {
	local status=0 mode=--noop summary=$state/summary.yaml
	if [[ $(setting enforce) == true ]]; then mode=--no-noop; fi
	rm -f "$summary"
	# Directories of its own keep this apart from any other use of Puppet on the host.
	timeout --kill-after 1m 1h puppet apply "$mode" --detailed-exitcodes --color false \
		--certname "$(setting certname)" --environmentpath "${current%/*}" --environment "${current##*/}" \
		--hiera_config "$config/hiera.yaml" --pluginfactdest "$config/facts.d" \
		--confdir "$state/etc" --codedir "$state/code" --vardir "$state/var" --ssldir "$state/ssl" \
		--logdir "$state/log" --rundir "$state/run" --publicdir "$state/public" \
		--reports none --lastrunfile "$summary" "$current/$manifest" 3>&- || status=$?
	case $status in
	0)
		# The exit status is silent on what --noop held back, but the summary counts it.
		[[ -s $summary ]] || fail "Puppet wrote no summary; see $log"
		if grep --quiet '^  noop: [1-9]' "$summary"; then result=drifted; else result=unchanged; fi
		;;
	2)
		result=changed
		[[ $mode != --noop ]] || note "enforce is off, but the manifest sets noop => false"
		;;
	124) fail "Puppet was stopped after an hour; see $log" ;;
	*) fail "$(logged '^Error: ' || echo "Puppet ended with status $status"); see $log" ;;
	esac
}

# The run itself, which cmd_run starts.
cmd_detached() {
	mkdir -p "${outcome%/*}"
	(umask 077 && touch "$log" /run/liveboot/puppet.lock)
	exec 9>/run/liveboot/puppet.lock
	if [[ ${1:-} == --wait ]]; then
		flock 9
	elif ! flock --nonblock 9; then
		result=skipped detail="another run is going"
		print_outcome
		return
	fi
	# Nothing is written to the caller, who may be gone, until the outcome is saved.
	exec 3>&1 &>"$log"
	trap finish EXIT
	settings=$(<"$config/settings.json")
	repository=$(setting repository) tag=$(setting tag) manifest=$(setting manifest)
	command -v puppet >/dev/null || fail "the node has no puppet program; on Flatcar add puppet to the cluster's extensions, and elsewhere install puppet-agent"
	command -v git >/dev/null || fail "the node has no git program; install git"
	mkdir -p "$state"/{checkouts,environments}
	chmod 700 "$state"
	prune_checkouts
	update_checkout
	prune_checkouts
	ran_tag=$(recorded liveboot.tag)
	ran_commit=$(git -C "$current" rev-parse HEAD)
	[[ -e $current/$manifest ]] || fail "$ran_tag has no $manifest; correct the manifest's path"
	apply
}

# In a session of its own, a run outlives a terminal or an SSH connection. It has
# the same environment whoever starts it.
cmd_run() {
	local answer
	cd /
	answer=$(env --ignore-environment HOME=/root LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/opt/puppetlabs/bin \
		setsid --fork /var/liveboot/bin/puppet detached "$@" </dev/null)
	if [[ ! $answer ]]; then
		echo "the run ended without an outcome; see $log" >&2
		return 1
	fi
	echo "$answer"
}

cmd_timers() {
	systemctl daemon-reload
	systemctl restart liveboot-puppet.timer
}

case $* in
run | "run --wait" | detached | "detached --wait" | timers) "cmd_$1" "${@:2}" ;;
*)
	sed -n 's/^#   //p' "$0" >&2
	exit 2
	;;
esac
