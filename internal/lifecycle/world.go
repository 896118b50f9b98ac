package lifecycle

import (
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet"
	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/kubeadm"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// This file lists all that the steps can do, besides use the boot server. The
// methods are documented in the packages that do the work.

// world leads to machines and their BMCs.
type world interface {
	checkKeys(authorized []string) error
	dial(context.Context, door) (machine, error)
	knock(ctx context.Context, address string) error
	bmcAt(spec.BMC) (power, error)
	// serves reports whether anything shakes hands by TLS at a host:port.
	serves(ctx context.Context, server string) bool
}

// door is a way into a machine.
type door struct {
	address string
	// pin is empty to take any host key.
	pin string
	// host is nil for the usual login, which has no password.
	host     *spec.Host
	password string
}

// power is a *bmc.Controller.
type power interface {
	Knock(context.Context) error
	Check(context.Context) (bmc.Info, error)
	Netboot(context.Context) error
	BootWarning() string
	BootFromDisk(context.Context) error
	PowerOff(context.Context) error
}

// machine is a login to a running machine.
type machine interface {
	system
	partition
	// openAPI and openEtcd reach a controller's own servers through the login.
	openAPI(ctx context.Context, c spec.Cluster, address string) (kubernetes, kube.Credentials, error)
	openEtcd(context.Context) (voters, error)
}

// system is a *host.Host.
type system interface {
	HostKey() string
	Lost() bool
	Close() error
	Identify(context.Context) (host.Identity, error)
	Disks(context.Context) ([]host.Disk, error)
	Membership(context.Context) (host.Membership, error)

	ReadFile(ctx context.Context, path string) ([]byte, error)
	WriteFile(context.Context, spec.File) error
	WriteStream(ctx context.Context, path string, mode fs.FileMode, content io.Reader, size int64) error
	Checksums(ctx context.Context, paths []string) (map[string]string, error)
	Systemctl(ctx context.Context, verb, unit string) error
	StoppedUnit(context.Context) (string, error)
	Sync(context.Context) error
	Reboot(context.Context) error
	PowerOff(context.Context) error

	Kubeadm(ctx context.Context, task host.Task, config []byte) error
	Bootstrapped(context.Context) (bool, error)
	SharedKeys(context.Context) ([]spec.File, error)

	RenewCertificates(context.Context) error
	SnapshotBeforeUpgrade(context.Context) error
	StartTimers(context.Context) error
	RunPuppet(context.Context) (puppet.Outcome, error)
	RestartPuppet(context.Context) (puppet.Outcome, error)
	UploadKeys(context.Context) (certificateKey string, err error)

	AwaitCloudInit(context.Context) (warning string, err error)
	KubernetesVersion(context.Context) (string, error)
	Runtime(context.Context) (kubeadm.Host, error)
	Authorize(ctx context.Context, keys []string) error
	RunHook(ctx context.Context, command string, secrets map[string]string) error
}

// partition is a *persist.Client.
type partition interface {
	Link(context.Context) error
	Status(context.Context) (persist.Status, error)
	Record(context.Context) (*persist.Record, error)
	Claim(context.Context, persist.Record, spec.Consent) (persist.Claimed, error)
	WriteRecord(context.Context, persist.Record) error
	PutFiles(context.Context, []spec.File) error
	PutSecrets(context.Context, []spec.File) error
	PutExtension(ctx context.Context, name, url, sha256 string) error
	Borrow(ctx context.Context, name, url, sha256, program string) error
	DropExtension(ctx context.Context, name string) error
	CheckInstall(ctx context.Context, disk string, consent spec.Consent) error
	Install(ctx context.Context, s persist.System, disk string, consent spec.Consent) (warnings []string, err error)
	Erase(ctx context.Context, clusterID string) error
}

// kubernetes is a *kube.Client.
type kubernetes interface {
	Close()
	Ready(context.Context) error
	Describe(context.Context) (kube.Description, error)
	Nodes(context.Context) ([]kube.Node, error)
	Node(ctx context.Context, name string) (kube.Node, error)
	DeleteNode(ctx context.Context, name string) error
	Declare(context.Context, spec.Member) error
	Drain(ctx context.Context, name string) error
	Uncordon(ctx context.Context, name string) error
	CreateToken(ctx context.Context, description string, ttl time.Duration) (kube.Token, error)
	RevokeToken(context.Context, kube.Token) error
}

// voters is an *etcd.Client.
type voters interface {
	Close() error
	Members(context.Context) (etcd.Members, error)
	StepDown(context.Context) error
	Snapshot(context.Context) (content io.Reader, size int64, err error)
	Remove(ctx context.Context, id uint64) error
}
