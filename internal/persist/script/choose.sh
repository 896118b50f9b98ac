# Choosing a disk, from lsblk's listing alone.

readonly DEFAULT_MIN_BYTES=$((4 * GIB))
readonly ADVISED_BYTES=$((30 * GIB))

# Gives each device one shape. Old versions of lsblk print numbers and flags as
# strings, and any column may be null. jq may be built without regular
# expressions, so there are none.
devices_jq() {
	cat <<'JQ'
def text: (. // "") | tostring | split(" ") | map(select(. != "")) | join(" ");
def flag: . == true or . == 1 or . == "1";
def starts($prefixes): . as $s | any($prefixes[]; . as $p | $s | startswith($p));
def among($values): . as $s | any($values[]; . == $s);

def device:
  (.kname // .name | text | ltrimstr("/dev/")) as $kname
  | {
      kname: $kname,
      name: (.name | text),
      path: (.path // "/dev/\($kname)"),
      type: (.type | text),
      size: (.size // 0 | tonumber),
      read_only: (.ro | flag),
      removable: (.rm | flag),
      hotplug: (.hotplug | flag),
      signature: (.fstype | text),
      transport: (.tran | text),
      subsystems: (.subsystems | text | split(":")),
      zoned: (.zoned | text),
      vendor: (.vendor | text),
      model: (.model | text),
      serial: (.serial | text),
      wwn: (.wwn | text),
      id_link: (.["id-link"] | text),
      mounts: ([.mountpoint, .mountpoints[]?] | map(select(. != null)) | unique),
      children: [.children[]? | device]
    };

def devices: [.blockdevices[] | device] | unique_by(.path);
def descendants: .children[] | recurse(.children[]);

# Two paths lead to one disk if this is equal. A serial number is not enough:
# namespaces and the bays of an enclosure share theirs.
def physical: if .wwn == "" then [.path] else [.wwn, .serial, .size] end;

def is_array: (.type | startswith("raid")) and .size > 0;
def with_arrays: . + [.[] | descendants | select(is_array)] | unique_by(.path);

# The devices on which to look for a node's partitions, each once. A mirror's
# members may show its table too, and to use it there would split the mirror.
def searchable:
  with_arrays
  | map(select(.type == "disk" and .size > 0 or is_array))
  | unique_by(physical)
  | map(select((.signature | endswith("_raid_member")) or any(.children[]; is_array) | not));
JQ
}

choose_jq() {
	devices_jq
	cat <<'JQ'
def gib: "\(. / 1073741824 * 10 | floor / 10) GiB";
def describe:
  "\(.path) (\([(.size | gib), .transport, .model, .serial] | map(select(. != "")) | join(", ")))";

# Why a device can never hold the partition, or null.
def unfit:
  if .type != "disk" and (is_array | not) then "not a disk, but of type \(.type)"
  elif .kname | starts(["zram", "ram"]) then "held in memory"
  elif .size == 0 then "empty"
  elif .read_only then "read-only"
  elif .zoned == "host-managed" then "a zoned device"
  elif any(descendants; .type == "mpath") then "one path of a multipath device"
  elif .size < $min then "smaller than \($min | gib)"
  else null end;

def is_mmc: .transport == "mmc" or any(.subsystems[]; . == "mmc") or (.kname | startswith("mmcblk"));

# Why a device must be named to be used, or null.
def unlikely:
  if is_array then "a RAID array"
  elif (.vendor | ascii_downcase | among(["ami", "aten", "avocent", "idrac", "ilo", "openbmc"]))
    or (.model | ascii_downcase | starts(["virtual " + ("cd", "flash", "floppy", "hdisk", "media")]))
    then "a BMC's virtual media"
  elif .transport == "usb" or any(.subsystems[]; . == "usb") then "attached by USB"
  elif is_mmc and (.hotplug or .removable) then "a memory card"
  # The disk in a hot-swap bay may say that it is removable.
  elif .removable and (.transport | among(["sata", "sas", "nvme"]) | not) then "removable"
  elif (.transport | among(["fc", "fcoe", "iscsi", "srp", "aoe"]))
    or (.kname | starts(["nbd", "rbd", "drbd", "etherd"]))
    then "network storage"
  else null end;

# A by-id link that does not exist here is matched by what udev makes it from.
def is_named:
  ($named | ltrimstr("/dev/disk/by-id/")) as $id
  | .serial as $serial
  | .path == $resolved
    or "/dev/\(.kname)" == $resolved
    or ($id != $named and $resolved == $named and (
      $id == .id_link
      or (.wwn != "" and ($id == "wwn-\(.wwn)" or $id == "nvme-\(.wwn)"))
      or ($serial != "" and ($id | endswith("_\($serial)") or . == "virtio-\($serial)"))));

def objection:
  if $named == "" then unfit // (unlikely | if . then "\(.), so used only when named" else null end)
  elif is_named then unfit
  else "not the named disk" end;

# Kernel names move between boots, so they have no part in this.
def rank: [is_mmc, .size, (.wwn + .serial == ""), .wwn, .serial, .model];

def defeat($winner):
  if physical == ($winner | physical) then "another path to \($winner.path)"
  elif is_mmc and ($winner | is_mmc | not) then "eMMC, so used only when named or alone"
  elif .size > $winner.size then "larger than \($winner.path)"
  else "as large as \($winner.path), whose identifier sorts first" end;

# The volume that the firmware makes of this disk and others, or null.
def firmware_raid:
  if .signature | among(["isw_raid_member", "ddf_raid_member"]) then
    ["the firmware's RAID volume", (descendants | select(.type | startswith("raid")) | .path)] | join(" ")
  else null end;

def nothing_fits($all):
  if $named == "" then "no fixed, writable, local disk has at least \($min | gib)"
  elif any($all[]; is_named) then "\($named) cannot be used"
  elif any($all[] | descendants; .path == $resolved) then "\($named) is not a whole disk"
  else "\($named) is not a disk of this machine" end;

devices
| with_arrays
| map(.reason = objection) as $all
| ($all | map(select(.reason == null)) | sort_by(rank)) as $fit
| $fit[0] as $winner
| ($fit | map(select($named != "" or rank == ($winner | rank))) | unique_by(physical)) as $best
| def rejected(reason): [$all[] | {path, reason: reason, summary: "\(describe): \(reason)"}];
  if $winner == null then
    {error: nothing_fits($all), rejected: rejected(.reason)}
  elif $named == "" and ($winner | firmware_raid) then
    {
      error: "\($winner.path) is part of \($winner | firmware_raid), which is used only when named",
      rejected: rejected(.reason // "usable when named")
    }
  elif ($best | length) > 1 then
    {
      error: "no WWN or serial number tells \($best | map(.path) | join(" from "))",
      rejected: rejected(.reason // "usable when named by its path")
    }
  else
    {
      disk: $winner.path,
      size_bytes: $winner.size,
      model: $winner.model,
      serial: $winner.serial,
      wwn: $winner.wwn,
      rejected: (rejected(.reason // defeat($winner)) | map(select(.path != $winner.path))),
      warnings: [$winner | select(.size < $advised) | "\(describe) has less than \($advised | gib)"]
    }
  end
JQ
}

# choice DISK MIN_BYTES reads a listing, and prints the winner or an error.
choice() {
	local named=$1 resolved
	if [[ $named && $named != /* ]]; then named=/dev/$named; fi
	resolved=$named
	if [[ -L $named && -e $named ]]; then resolved=$(realpath -- "$named"); fi
	jq --exit-status --arg named "$named" --arg resolved "$resolved" \
		--argjson min "$2" --argjson advised "$ADVISED_BYTES" "$(choose_jq)"
}

cmd_choose() {
	local named='' min=$DEFAULT_MIN_BYTES result
	while (($#)); do
		case $1 in
		--disk=* | --min-bytes=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
		esac
		(($# >= 2)) || usage
		case $1 in
		--disk) named=$2 ;;
		--min-bytes) min=$2 ;;
		*) usage ;;
		esac
		shift 2
	done
	[[ $min =~ ^[0-9]{1,18}$ ]] || die "--min-bytes takes a number of bytes, not '$min'"

	if ! result=$(choice "$named" "$((10#$min))") || [[ ! $result ]]; then
		die "standard input is not the output of: lsblk --json --bytes --output-all"
	fi
	if [[ $(jq 'has("error")' <<<"$result") == true ]]; then
		die "$(jq -r '.error, "  " + .rejected[].summary' <<<"$result")"
	fi
	printf '%s\n' "$result"
}
