package spec

// Volume is a data disk. A disk must match each part of the selector that is set.
type Volume struct {
	Name string `json:"name"`
	// Path is where its data appears.
	Path string `json:"path"`
	// Filesystem is ext4 or xfs.
	Filesystem string `json:"filesystem"`

	// Disk is a path under /dev.
	Disk     string `json:"disk,omitempty"`
	MinBytes int64  `json:"min_bytes,omitempty"`
	MaxBytes int64  `json:"max_bytes,omitempty"`
	// Model is a pattern, with * and ?, in which case does not count.
	Model string `json:"model,omitempty"`
	// Transport is as lsblk gives it, such as nvme, sata or sas.
	Transport  string `json:"transport,omitempty"`
	Rotational *bool  `json:"rotational,omitempty"`
}
