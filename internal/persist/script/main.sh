usage() {
	cat >&2 <<USAGE
usage: $0 COMMAND

  choose [--disk PATH] [--min-bytes N]
          say which disk would be used, given on standard input the output of
          lsblk --json --bytes --output-all
  status  describe this node and its partition
  open    mount this node's partition, if it has one
  sync    put the declared files back in place

Its other commands are the provider's.
USAGE
	exit 2
}

# prepare comes before every command that changes the node.
prepare() {
	load_identity
	lock
}

main() {
	local command=${1:-}
	shift || usage
	case $command:$# in
	choose:*) cmd_choose "$@" ;;
	status:0) load_identity; cmd_status ;;
	record:0) load_identity; cmd_record ;;
	link:0) prepare; cmd_link ;;
	open:0) prepare; cmd_open ;;
	sync:0) prepare; require_open; sync_files ;;
	claim:0) prepare; cmd_claim ;;
	write-record:0) prepare; cmd_write_record ;;
	put:2) prepare; cmd_put "$@" ;;
	put-extension:2) prepare; cmd_put_extension "$@" ;;
	borrow:3) prepare; cmd_borrow "$@" ;;
	drop-extension:1) prepare; cmd_drop_extension "$@" ;;
	check-install:0) prepare; cmd_check_install ;;
	install:0) cmd_install ;;
	write-os:0) prepare; cmd_write_os ;;
	erase:1) prepare; cmd_erase "$@" ;;
	*) usage ;;
	esac
}

if $HOSTED; then main_hosted "$@"; else main "$@"; fi
