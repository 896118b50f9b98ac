package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/keepalived"
	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/bootserver"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/ignition"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/boot/netboot"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// aDirectory is a path at which no file can be put.
const aDirectory = "/etc/ssh"

var errNoAnswer = errors.New("no answer")

// process is one run of the provider's view of the rack. Once killed, it can do nothing.
type process struct {
	*rack
	bootserver.Service
	killed bool
	cancel context.CancelFunc
	// changesLeft kills the process after so many changes, if it is positive.
	changesLeft int
	// loginsLeft has the bastion fail for a while after so many logins, if it is positive.
	loginsLeft int
}

func (p *process) read(look func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.killed {
		return context.Canceled
	}
	return look()
}

func (p *process) change(do func() error) error {
	return p.read(func() error {
		if p.changesLeft--; p.changesLeft == 0 {
			p.killed = true
			p.cancel()
		}
		return do()
	})
}

func (p *process) serverAt(address string) *server {
	for _, s := range p.servers {
		if s.lease() == address || s.BMC.URL == address {
			return s
		}
	}
	return &server{}
}

// The boot server.

func (p *process) Standing() bool                               { return true }
func (p *process) Note(context.Context, spec.MAC, string) error { return nil }
func (p *process) Listen(context.Context) error                 { return nil }

func (p *process) Publish(_ context.Context, e inventory.Entry) error {
	return p.change(func() error { p.entries[e.MAC] = e; return nil })
}

func (p *process) Withdraw(_ context.Context, mac spec.MAC, generation string) error {
	return p.change(func() error {
		if p.entries[mac].Generation <= generation {
			delete(p.entries, mac)
		}
		return nil
	})
}

func lookUp[K comparable, V any](p *process, in map[K]V, key K) (value V, err error) {
	err = p.read(func() error {
		var ok bool
		if value, ok = in[key]; !ok {
			return inventory.ErrNotFound
		}
		return nil
	})
	return value, err
}

func (p *process) Entry(_ context.Context, mac spec.MAC) (inventory.Entry, error) {
	return lookUp(p, p.entries, mac)
}

func (p *process) Pin(_ context.Context, cluster, address string) (inventory.Pin, error) {
	return lookUp(p, p.pins, cluster+address)
}

func (p *process) SetPin(_ context.Context, pin inventory.Pin) error {
	return p.change(func() error { p.pins[pin.ClusterID+pin.Address] = pin; return nil })
}

func (p *process) DropPin(_ context.Context, cluster, address string) error {
	return p.change(func() error { delete(p.pins, cluster+address); return nil })
}

func (p *process) Progress(_ context.Context, mac spec.MAC) (progress netboot.Progress, err error) {
	for _, s := range p.servers {
		if s.MAC == mac && s.strayAddress != "" {
			progress.Address = netip.MustParseAddr(s.strayAddress)
		}
		if s.MAC == mac && s.refusal != nil {
			progress.Stage = netboot.StageIgnition
		}
	}
	return progress, nil
}

func (p *process) Offer(_ context.Context, a bootserver.Asset, _ string) (d bootserver.Download, err error) {
	// The version stands in for the checksum.
	if a.Extension != nil {
		d.SHA256 = a.Extension.Version
	}
	return d, nil
}

func (p *process) GrantPermit(context.Context, string) error {
	return p.change(func() error { p.permit = cmp.Or(p.permit, new(spec.MAC(""))); return nil })
}

func (p *process) DropPermit(context.Context, string) error {
	return p.change(func() error { p.permit = nil; return nil })
}

func (p *process) ClaimPermit(_ context.Context, _ string, mac spec.MAC) error {
	return p.change(func() error {
		switch {
		case p.permit == nil:
			return inventory.ErrNoPermit
		case *p.permit != "" && *p.permit != mac:
			return &inventory.PermitTakenError{MAC: *p.permit}
		}
		p.permit = &mac
		return nil
	})
}

// The world.

func (p *process) checkKeys([]string) error { return nil }

func (p *process) bastion() error {
	if time.Now().Before(p.bastionBack) {
		return &sshconn.BastionError{Err: errNoAnswer}
	}
	return nil
}

func (p *process) serves(ctx context.Context, server string) (up bool) {
	address, _, _ := strings.Cut(server, ":")
	err := p.read(func() error { up = p.serverAt(address).runsKubelet(); return p.bastion() })
	noticeOutage(ctx, err)
	return up && err == nil
}

func (p *process) bmcAt(b spec.BMC) (power, error) { return modelBMC{p, p.serverAt(b.URL)}, nil }

func (p *process) knock(_ context.Context, address string) error {
	return p.read(func() error {
		if err := p.bastion(); err != nil || p.serverAt(address).os != nil {
			return err
		}
		return errNoAnswer
	})
}

func (p *process) dial(_ context.Context, d door) (m machine, err error) {
	address, pin := d.address, d.pin
	err = p.read(func() error {
		if p.loginsLeft--; p.loginsLeft == 0 {
			p.outages, p.bastionBack = p.outages+1, time.Now().Add(20*time.Second)
		}
		if err := p.bastion(); err != nil {
			return err
		}
		s := p.serverAt(address)
		if s.os == nil {
			return errNoAnswer
		}
		if s.refusal != nil {
			return s.refusal
		}
		if pin != "" && pin != s.os.hostKey {
			return &sshconn.HostKeyError{Want: pin, Got: s.os.hostKey}
		}
		m = modelLogin{p: p, s: s, os: s.os, outages: p.outages}
		return nil
	})
	return m, err
}

type modelBMC struct {
	p *process
	s *server
}

func (b modelBMC) order(do func()) error {
	return b.p.change(func() error {
		if b.s.dead {
			return errNoAnswer
		}
		b.p.writes++
		do()
		return nil
	})
}

func (b modelBMC) Check(context.Context) (info bmc.Info, err error) {
	err = b.p.read(func() error {
		if info.On, info.GUID = b.s.on, b.s.bmcUUID; b.s.dead {
			return errNoAnswer
		}
		return nil
	})
	return info, err
}

func (b modelBMC) Knock(ctx context.Context) error {
	_, err := b.Check(ctx)
	return err
}

func (b modelBMC) Netboot(context.Context) error { return b.order(func() { b.p.restart(b.s, true) }) }

func (b modelBMC) BootWarning() string { return b.s.bootWarning }

func (b modelBMC) BootFromDisk(context.Context) error {
	return b.order(func() { b.p.restart(b.s, false) })
}

func (b modelBMC) PowerOff(context.Context) error {
	return b.order(func() {
		b.p.disturb("switching off "+b.s.Name, 3, func() { b.p.stop(b.s) })
		b.s.on = false
	})
}

// modelLogin lasts as long as one boot. What it leaves to machine is never called.
type modelLogin struct {
	machine
	p       *process
	s       *server
	os      *boot
	outages int
}

func (l modelLogin) alive(do func() error) func() error {
	return func() error {
		if l.s.os != l.os || l.outages != l.p.outages {
			return sshconn.ErrLost
		}
		return do()
	}
}

func (l modelLogin) Lost() bool { return l.read(func() {}) != nil }

func (l modelLogin) read(look func()) error {
	return l.p.read(l.alive(func() error { look(); return nil }))
}

func (l modelLogin) write(do func()) error {
	return l.p.change(l.alive(func() error { l.p.writes++; do(); return nil }))
}

func (l modelLogin) HostKey() string                               { return l.os.hostKey }
func (l modelLogin) Close() error                                  { return nil }
func (l modelLogin) Sync(context.Context) error                    { return nil }
func (l modelLogin) PutSecrets(context.Context, []spec.File) error { return l.write(func() {}) }

func (l modelLogin) WriteFile(_ context.Context, f spec.File) error {
	return l.write(func() {
		if f.Path == ignition.ContainerdPath {
			l.os.containerdConfig = f.Content
		}
	})
}

func (l modelLogin) Link(context.Context) error {
	return l.write(func() { l.os.revision = persist.Revision })
}

func (l modelLogin) PutFiles(_ context.Context, files []spec.File) error {
	err := l.write(func() {
		l.s.disk.files = nil
		for _, f := range files {
			l.s.disk.files = append(l.s.disk.files, f.Path)
		}
		if l.os.check != "" && !declares(files, l.os.check) {
			l.p.t.Errorf("keepalived on %s has lost its check, %s", l.s.Name, l.os.check)
		}
	})
	if err == nil && declares(files, aDirectory) {
		return &sshconn.ExitError{Stderr: "could not install " + aDirectory}
	}
	return err
}

func (l modelLogin) StoppedUnit(context.Context) (report string, err error) {
	err = l.read(func() { report = l.s.stoppedUnit })
	return report, err
}

func (l modelLogin) SharedKeys(context.Context) ([]spec.File, error) {
	return []spec.File{{Path: host.ClusterCA}}, l.read(func() {})
}

func (l modelLogin) PowerOff(context.Context) error {
	return l.write(func() { l.p.stop(l.s); l.s.on = false })
}

func (l modelLogin) CheckInstall(context.Context, string, spec.Consent) error { return nil }

func (l modelLogin) Checksums(context.Context, []string) (map[string]string, error) {
	return map[string]string{}, nil
}

func (l modelLogin) Systemctl(_ context.Context, _, unit string) error {
	return l.write(func() {
		if l.os.registered = false; unit == keepalived.Service {
			l.os.check = l.s.disk.check()
		}
	})
}

func (l modelLogin) ReadFile(_ context.Context, path string) ([]byte, error) {
	if path == ignition.ContainerdPath {
		var content string
		err := l.read(func() { content = l.os.containerdConfig })
		return []byte(content), err
	}
	missing := false
	err := l.read(func() { missing = path == host.DoneFlag && (l.os.installer || !l.s.disk.bootstrapped) })
	if missing {
		return nil, errors.New("no such file")
	}
	ca, caErr := os.ReadFile("../boot/ignition/testdata/ca.crt")
	return ca, errors.Join(err, caErr)
}

func (l modelLogin) Identify(context.Context) (host.Identity, error) {
	addresses := []netip.Addr{netip.MustParseAddr(l.s.lease())}
	skew := l.s.skew
	if time.Since(l.os.since) > l.s.ntpDelay {
		skew = 0
	}
	return host.Identity{
		Skew: skew, SystemUUID: l.s.uuid,
		BootID: l.os.id, MACs: []spec.MAC{l.s.MAC}, Addresses: addresses, Links: []host.Link{{Name: "eth0", Addresses: addresses}}, Liveboot: true,
	}, l.read(func() {})
}

func (l modelLogin) Status(context.Context) (status persist.Status, err error) {
	err = l.read(func() {
		status = persist.Status{BootID: l.os.id, Uptime: time.Since(l.os.since), Live: l.os.live, Revision: l.os.revision, State: persist.Absent}
		status.Config.BootDigest = l.os.digest
		if d := l.s.disk; d != nil {
			status.State, status.Record, status.Extensions = persist.Open, new(d.record), maps.Clone(d.extensions)
			status.Certificates = d.certificates
			if d.record.Upgrade != "" && d.record.Upgrade == d.controlPlane {
				status.ChangedGenerated = []string{"a manifest"}
			}
		}
	})
	return status, err
}

func (l modelLogin) Record(ctx context.Context) (*persist.Record, error) {
	status, err := l.Status(ctx)
	return status.Record, err
}

func (l modelLogin) Claim(_ context.Context, record persist.Record, _ spec.Consent) (claimed persist.Claimed, err error) {
	err = l.write(func() {
		if claimed.Fresh = l.s.disk == nil; claimed.Fresh {
			l.s.disk = &disk{record: record, hostKey: l.os.hostKey, extensions: map[string]string{}}
		}
	})
	return claimed, err
}

func (l modelLogin) WriteRecord(_ context.Context, record persist.Record) error {
	return l.write(func() { l.s.disk.record = record })
}

func (l modelLogin) PutExtension(_ context.Context, name, _, sum string) error {
	return l.write(func() {
		if l.s.disk.extensions[name] = sum; name == spec.KubernetesExtension {
			l.p.putKubelet(l.s, sum)
		}
	})
}

func (l modelLogin) Install(context.Context, persist.System, string, spec.Consent) ([]string, error) {
	return nil, l.write(func() { l.s.installed = l.os.digest })
}

func (l modelLogin) Erase(context.Context, string) error {
	return l.write(func() {
		if len(l.p.members) == 1 && l.p.runsEtcd(l.s) {
			if maps.DeleteFunc(l.p.nodes, func(_ string, n *kube.Node) bool { return n.ControlPlane }); len(l.p.nodes) > 0 {
				l.p.t.Errorf("the last controller was erased before %v", slices.Collect(maps.Keys(l.p.nodes)))
			}
			l.p.members = nil
		}
		l.p.disturb("erasing "+l.s.Name, 2, func() { l.s.disk, l.s.installed = nil, "" })
	})
}

func (l modelLogin) Bootstrapped(ctx context.Context) (done bool, err error) {
	for busy := true; ; time.Sleep(time.Second) {
		if err := errors.Join(ctx.Err(), l.read(func() { busy, done = l.os.busy, l.s.disk.bootstrapped })); err != nil || !busy {
			return done, err
		}
	}
}

func (l modelLogin) Kubeadm(ctx context.Context, task host.Task, _ []byte) error {
	var refusal error
	err := l.write(func() {
		switch task {
		case host.Restore:
			if l.s.disk.initiated {
				l.p.members = nil
				l.p.addMember(l.s)
			}
			refusal = l.p.runKubeadm(l.s, true)
		case host.Init, host.Join:
			refusal = l.p.runKubeadm(l.s, task == host.Init)
		case host.CheckUpgrade:
			refusal = l.p.objection
		case host.UpgradeController:
			refusal = l.p.upgrade(l.s)
		case host.RenewKubelet:
			l.s.disk.certificates.Kubelet, l.os.registered = aYear(), false
		case host.RewriteEtcd:
			l.s.disk.etcd = etcdOf(l.s.disk.record.Cluster)
			l.p.pause(l.s)
		case host.RewriteKubelet:
			l.os.registered = false
		case host.Forget:
			l.p.disturb("forgetting on "+l.s.Name, 1, func() { l.s.disk.bootstrapped, l.s.disk.voting, l.s.disk.member = false, false, 0 })
		}
	})
	if err == nil {
		_, err = l.Bootstrapped(ctx)
	}
	return errors.Join(err, refusal)
}

func (l modelLogin) openAPI(context.Context, spec.Cluster, string) (kubernetes, kube.Credentials, error) {
	return modelAPI{login: l}, kube.Credentials{}, nil
}

func (l modelLogin) openEtcd(ctx context.Context) (voters, error) {
	_, err := modelEtcd{l}.Members(ctx)
	return modelEtcd{l}, err
}
