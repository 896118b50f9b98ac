package spec

// Managed is a declared node, with its cluster and what earlier runs learned about it.
type Managed struct {
	Cluster Cluster
	Node
	Facts
}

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

// Pooled returns the member with what its pool gives it.
func (n Managed) Pooled() Member { return n.Cluster.WithPool(n.Member) }

// BootDigest is that of the node in its cluster.
func (n Managed) BootDigest() string { return BootDigest(n.Cluster, n.Node) }

// BootDataDigest is that of the node in its cluster.
func (n Managed) BootDataDigest() string { return BootDataDigest(n.Cluster, n.Node) }

// IsController is false for a worker.
func (m Member) IsController() bool { return m.Role == Controller }
