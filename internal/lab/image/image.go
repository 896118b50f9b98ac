//go:build linux

// Package image builds what the rack's mirror serves: a stand-in for Flatcar,
// the Kubernetes extension and the container images. Each part is cached under
// a digest of what it is made from.
package image

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The versions that the rack offers.
const (
	OSVersion         = "4593.2.5"
	KubernetesVersion = "1.34.3"
	// EtcdTag tells kubeadm which etcd it gets, so that it passes flags that
	// Debian's build knows.
	EtcdTag = "3.5.16-0"
)

//go:embed recipe all:rootfs kubernetes disk
var sources embed.FS

// Set locates the built images.
type Set struct {
	// Release holds the files of one Flatcar release, and their signatures.
	Release string
	// DiskImage is the same for the release's disk image, if that was asked for.
	DiskImage string
	// SigningKey is the file with the public key of those signatures.
	SigningKey string
	// Extensions is laid out like the extension bakery's download site.
	Extensions string
	// Containers is an OCI image layout.
	Containers string
}

// Build makes the images that dir lacks. It needs root.
func Build(ctx context.Context, dir string, withDiskImage bool, progress io.Writer) (Set, error) {
	ignition, err := exec.LookPath("ignition")
	if err != nil {
		return Set{}, fmt.Errorf("%w; scripts/tools lab installs it", err)
	}
	b := builder{dir: dir, progress: progress}

	base, err := b.part(ctx, part{name: "base"})
	if err != nil {
		return Set{}, err
	}
	system, err := b.part(ctx, part{name: "os", base: base, files: "rootfs", args: []string{OSVersion, ignition}, finish: finishRelease})
	if err != nil {
		return Set{}, err
	}
	kubernetes, err := b.part(ctx, part{name: "kubernetes", base: base, files: "kubernetes", args: []string{KubernetesVersion, spec.DefaultKeepalivedVersion}, finish: finishContainers})
	if err != nil {
		return Set{}, err
	}
	set := Set{
		Release:    filepath.Join(system, "release"),
		SigningKey: filepath.Join(system, signingKeyFile),
		Extensions: filepath.Join(kubernetes, "extensions"),
		Containers: filepath.Join(kubernetes, containersDir),
	}
	if !withDiskImage {
		return set, nil
	}
	disk, err := b.part(ctx, part{name: "disk", base: system, files: "disk", finish: func(out string) error { return signRelease(system, out) }})
	set.DiskImage = filepath.Join(disk, "release")
	return set, err
}
