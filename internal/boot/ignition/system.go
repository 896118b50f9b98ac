package ignition

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/base64"
	"errors"
	"sync"

	"github.com/coreos/ignition/v2/config/v3_4/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var (
	//go:embed files/dhcp-identity.conf
	dhcpIdentity string
	//go:embed files/cni.network
	cniNetwork string
	//go:embed files/ipv6-forwarding.conf
	ipv6Forwarding string
	//go:embed files/wait-for-any.conf
	waitForAny string
)

func (b *builder) identity(c spec.Cluster, n spec.Node) {
	core := types.PasswdUser{Name: spec.CoreUser}
	for _, key := range c.SSHAuthorizedKeys {
		core.SSHAuthorizedKeys = append(core.SSHAuthorizedKeys, types.SSHAuthorizedKey(key))
	}
	b.Passwd.Users = append(b.Passwd.Users, core)
	if n.Name != "" {
		b.file("/etc/hostname", 0o644, n.Name+"\n")
	}
}

// network amends Flatcar's files for live and for installed systems. A file
// of our own would hide all else that they set.
func (b *builder) network() {
	for _, name := range []string{"yy-pxe.network", "zz-default.network"} {
		b.file("/etc/systemd/network/"+name+".d/10-liveboot.conf", 0o644, dhcpIdentity)
	}
	b.file("/etc/systemd/network/90-liveboot-cni.network", 0o644, cniNetwork)
	b.dropIn("systemd-networkd-wait-online.service", "10-liveboot.conf", waitForAny)
}

// forwarding adds IPv6 to the IPv4 that Flatcar forwards already.
func (b *builder) forwarding(c spec.Cluster, n spec.Node) {
	if kubeadm.UsesIPv6(c, n.Address) {
		b.file("/etc/sysctl.d/70-liveboot-ipv6.conf", 0o644, ipv6Forwarding)
	}
}

// noUpdates leaves the OS version, and the time of a reboot, to Terraform.
func (b *builder) noUpdates() {
	b.unit("update-engine.service").Mask = new(true)
	b.unit("locksmithd.service").Mask = new(true)
}

// packedScript is a data URL. Spelled out, the script would be nine tenths of a
// node's state, and Terraform copies a resource's whole state for each instance.
var packedScript = sync.OnceValue(func() string {
	var packed bytes.Buffer
	// Nothing here can fail, with a valid level and a buffer to write to.
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = w.Write(persist.Script())
	_ = w.Close()
	return "data:;base64," + base64.StdEncoding.EncodeToString(packed.Bytes())
})

// mounts leaves out how a disk is chosen and formatted, since a boot does neither.
func mounts(volumes []spec.Volume) (all []nodeapi.Mount) {
	for _, v := range volumes {
		all = append(all, nodeapi.Mount{Name: v.Name, Path: v.Path})
	}
	return all
}

func (b *builder) persistence(c spec.Cluster, n spec.Node) {
	assets, err := persist.Files(nodeapi.Config{
		ClusterID:  c.ID,
		Name:       n.Name,
		MAC:        n.MAC,
		Disk:       n.PersistDisk,
		Install:    n.Install,
		Paths:      n.PersistPaths,
		Volumes:    mounts(n.Volumes),
		Seeds:      n.Seeds(),
		Revision:   nodeapi.Revision,
		BootDigest: spec.BootDigest(c, n),
	})
	b.err = errors.Join(b.err, err)
	for _, asset := range assets {
		if asset.Path == persist.ProgramPath {
			b.resource(asset.Path, asset.Mode, types.Resource{Source: new(packedScript()), Compression: new("gzip")})
		} else {
			b.file(asset.Path, asset.Mode, string(asset.Content))
		}
	}
	b.link(persist.ScriptPath, persist.ProgramPath)
	for _, unit := range persist.Units() {
		if unit.Contents != "" {
			b.unit(unit.Name).Contents = new(unit.Contents)
		}
		// To Ignition, false is an order to disable.
		if unit.Enabled {
			b.unit(unit.Name).Enabled = new(true)
		}
		for _, dropIn := range unit.DropIns {
			b.dropIn(unit.Name, dropIn.Name, dropIn.Contents)
		}
	}
}
