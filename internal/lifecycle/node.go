package lifecycle

import (
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Node is a declared node, with what earlier runs learned about it.
type Node struct {
	Cluster spec.Cluster
	spec.Node
	Facts
}

// member is the declared one, with what its pool gives it.
func (n Node) member() spec.Member { return n.Cluster.WithPool(n.Member) }

// Facts are learned while a node is provisioned, and kept in Terraform's state.
type Facts struct {
	// Generation tells one provisioning of a machine from the next. A later
	// one sorts after an earlier one.
	Generation string
	// HostKey is the pinned SSH host key, in authorized_keys form.
	HostKey string
	// Disk is a stable name of the disk that holds the persistent partition.
	Disk string
}

// IsForeign is true for a machine that was imported, and that liveboot did not
// build. It is only observed.
func (f Facts) IsForeign() bool { return f.Generation == "" && f.HostKey != "" }

// Request asks for a node to be brought to its declared form.
type Request struct {
	Node
	// Secrets are the secret files. They reach the machine and nothing else.
	Secrets []spec.File
	// Password and HookSecrets are for joining a hosted node.
	Password    string
	HookSecrets map[string]string
	// Timeout limits the work. Time spent waiting for other nodes is not counted.
	Timeout time.Duration
	// Progress, unless it is nil, hears of each step as it begins.
	Progress func(message string)
	// Replaced says that a node is retired to be created anew, so its cluster
	// must outlive it.
	Replaced bool
}

// Readings are what changes on a node by itself. Each is zero if it is not known.
type Readings struct {
	CertificatesExpire time.Time
	Puppet             puppet.Result
}

func (n Node) readings(status persist.Status) Readings {
	return Readings{CertificatesExpire: status.Certificates.Expiry(), Puppet: n.puppetResult(status.Puppet)}
}

// Outcome is what an operation leaves, also when it fails.
type Outcome struct {
	Facts
	Readings
	Warnings []string
}

// Status sums up an observation.
type Status string

// The statuses.
const (
	InSync      Status = "in-sync"
	Drifted     Status = "drifted"
	Unreachable Status = "unreachable"
	// Observed is for a foreign machine that answers.
	Observed Status = "observed"
	// Superseded means that a newer resource has taken over the machine.
	Superseded Status = "superseded"
)

// Observation is what a refresh found.
type Observation struct {
	Status Status
	Readings
	// Drift lists the differences that Update mends.
	Drift    []string
	Warnings []string
}
