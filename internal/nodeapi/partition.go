package nodeapi

// RefusedError says why the node would not write to a disk.
type RefusedError struct {
	Finding string `json:"finding"`
	Remedy  string `json:"remedy"`
}

func (e *RefusedError) Error() string { return e.Finding + ". " + e.Remedy + "." }

// Claimed describes a node's open partition.
type Claimed struct {
	// Fresh is true if this call made the filesystem.
	Fresh bool `json:"fresh"`
	// Disk is a link in /dev/disk/by-id, if the disk has one.
	Disk string `json:"disk"`
	// SizeBytes is the size of the partition.
	SizeBytes int64 `json:"size_bytes"`
	// Rejected says why each other device lost, if a disk was chosen.
	Rejected []string `json:"rejected"`
	Warnings []string `json:"warnings"`
}

// System is an OS to install.
type System struct {
	// URL leads to the disk image, which the caller has verified to have this SHA256.
	URL        string   `json:"url"`
	SHA256     string   `json:"sha256"`
	Ignition   string   `json:"ignition"`
	KernelArgs []string `json:"kernel_args"`
}
