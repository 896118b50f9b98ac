package spec

import "io/fs"

// Defaults for what the user leaves out.
const (
	DefaultAPIPort           = 6443
	DefaultIPMIPort          = 623
	DefaultOSChannel         = "stable"
	DefaultPodCIDR           = "10.244.0.0/16"
	DefaultServiceCIDR       = "10.96.0.0/12"
	DefaultMaxUnavailable    = 1
	DefaultArchitecture      = "amd64"
	DefaultBootMode          = "uefi"
	DefaultBMCCredentials    = "default"
	DefaultKeepalivedVersion = "2.3.1"
	DefaultSnapshotInterval  = "6h"
	DefaultSnapshotsKept     = 4
	DefaultHostUser          = "root"
	DefaultSSHPort           = 22
	DefaultTokenLifetime     = "1h"
	DefaultBondMode          = "active-backup"
	DefaultStableFor         = "1m"
	DefaultFilesystem        = "ext4"
	DefaultHealthTimeout     = "30m"

	DefaultFileMode       fs.FileMode = 0o644
	DefaultSecretFileMode fs.FileMode = 0o600
)

// Limits on sizes and counts.
const (
	// MaxNameLength is that of a label's value, which a node's name becomes.
	MaxNameLength = 63
	// MinKubernetesMinor is the first 1.x release with kubeadm's v1beta4 API.
	MinKubernetesMinor = 31
	// NewestKubernetesMinor is the last whose kubeadm and removals are known here.
	// After raising it, run go generate in kubeadm/fields.
	NewestKubernetesMinor = 37
	// MaxKernelArgsBytes leaves half of the kernel's command line to liveboot.
	MaxKernelArgsBytes = 1024

	MinPersistBytes int64 = 4 << 30
	MaxPersistBytes int64 = 1 << 50
	MinDiskBytes    int64 = 1e6
	MaxDiskBytes    int64 = 1 << 50

	MaxVolumes          = 64
	MaxVolumeNameLength = 32
	MaxModelBytes       = 128

	MaxPersistPaths    = 32
	MaxExtensions      = 32
	MaxDNSServers      = 3
	MaxBondPorts       = 8
	MaxSnapshotsKept   = 100
	MaxControllers     = 9
	MaxAuthorizedKeys  = 100
	MaxNTPServers      = 16
	MaxRegistries      = 64
	MaxCABundleBytes   = 512 << 10
	MaxSigningKeyBytes = 256 << 10
	MaxPoolsBytes      = 256 << 10
	MaxScripts         = 32
	MaxScriptBytes     = 16 << 10
	MaxPatches         = 32
	MaxPatchBytes      = 64 << 10
	MaxSnippets        = 32
	MaxSnippetBytes    = 256 << 10
	MaxLabels          = 100
	MaxTaints          = 50
	MaxHealthChecks    = 32
	MaxFieldValues     = 32
	MaxFieldValueBytes = 1024
	MaxPathBytes       = 1024

	MaxSysctls               = 128
	MaxSysctlBytes           = 1024
	MaxKernelModules         = 64
	MaxNoProxy               = 256
	MaxRegistryPasswordBytes = 16 << 10

	// MaxFiles and MaxTotalFileBytes count a node's files, static pods and
	// secret files together.
	MaxFiles          = 256
	MaxFileBytes      = 1 << 20
	MaxTotalFileBytes = 8 << 20
)
