usage() {
	cat >&2 <<USAGE
usage: $0 COMMAND

  choose [--disk PATH] [--min-bytes N]
          say which disk would be used, given on standard input the output of
          lsblk --json --bytes --output-all
  status  describe this node, its partition and its volumes
  open    mount this node's partition and volumes, if it has them
USAGE
	exit 2
}

case ${1:-}:$# in
choose:*) cmd_choose "${@:2}" ;;
status:1) cmd_status ;;
open:1) cmd_open ;;
mount:1) cmd_mount ;;
*) usage ;;
esac
