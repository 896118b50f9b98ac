package ignition

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// KernelArgs returns the node's kernel arguments, without the two that depend
// on the boot server: initrd and ignition.config.url.
func KernelArgs(c spec.Cluster, n spec.Node) []string {
	return append([]string{"flatcar.first_boot=1", machineIDArg(c, n)}, n.KernelArgs...)
}

// InstalledKernelArgs returns what an installed system adds to its boot
// loader's own arguments.
func InstalledKernelArgs(c spec.Cluster, n spec.Node) []string {
	return slices.DeleteFunc(append([]string{machineIDArg(c, n)}, n.KernelArgs...), shapesLiveRoot)
}

// shapesLiveRoot is true of arguments such as rootflags=size=80%. On a disk
// they would override the boot loader's, and the root would not mount.
func shapesLiveRoot(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return name == "rootflags" || name == "rootfstype"
}

// machineIDArg stands in for /etc/machine-id, with which systemd would not take
// the boot for a first one, and would enable no unit.
func machineIDArg(c spec.Cluster, n spec.Node) string { return "systemd.machine_id=" + MachineID(c, n) }

// MachineID returns the id that the node has at every boot. It is the same
// for a node of that name on other hardware, and differs between clusters.
func MachineID(c spec.Cluster, n spec.Node) string {
	sum := sha256.Sum256([]byte("liveboot machine id\x00" + c.ID + "\x00" + n.Name))
	// systemd's own ids are version 4 UUIDs.
	sum[6] = sum[6]&0x0f | 0x40
	sum[8] = sum[8]&0x3f | 0x80
	return hex.EncodeToString(sum[:16])
}
