package evidence

import (
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// PersistentVolume is a local or hostPath one, whose data the node has or may have.
type PersistentVolume struct {
	Name, Claim, Path string
	// Placed is true if the cluster says that its data is on this node.
	Placed bool
	// Location is asked for only if the settings do not show the path to be safe.
	Location Fact[nodeapi.Location]
}

// HoldsPartition is true for a netbooted machine that runs as this very node, with its partition in use.
func (o Observation) HoldsPartition() bool {
	return !o.IsHosted() && o.LetIn() && !o.Login.OtherKey && o.HasOwnMAC() && o.Record() != nil && o.Record().Name == o.Name && !o.IsInstaller()
}

// Layout is where a node's settings put its workloads' data.
type Layout struct {
	PersistPaths []string
	Volumes      []nodeapi.Mount
}

// LayoutOf is that which a machine is declared to have.
func LayoutOf(m spec.Machine) Layout {
	l := Layout{PersistPaths: m.PersistPaths}
	for _, v := range m.Volumes {
		l.Volumes = append(l.Volumes, nodeapi.Mount{Name: v.Name, Path: v.Path})
	}
	return l
}

// BootedLayout is that which the machine runs with. A volume that is not mounted holds nothing that a pod could miss.
func (o Observation) BootedLayout() Layout {
	status := o.Login.Status
	return Layout{status.Config.Paths, slices.DeleteFunc(slices.Clone(status.Config.Volumes), func(m nodeapi.Mount) bool {
		return slices.ContainsFunc(status.Volumes, func(v nodeapi.VolumeStatus) bool { return v.Mount == m && v.Problem != "" })
	})}
}

// Keeps is true if a clean path outlasts a reimage.
func (l Layout) Keeps(path string) bool {
	_, onVolume := l.VolumeOf(path)
	return onVolume || spec.IsKept(path, l.PersistPaths)
}

// VolumeOf returns the volume that holds a clean path.
func (l Layout) VolumeOf(path string) (nodeapi.Mount, bool) {
	if i := slices.IndexFunc(l.Volumes, func(m nodeapi.Mount) bool { return spec.IsWithin(path, m.Path) }); i >= 0 {
		return l.Volumes[i], true
	}
	return nodeapi.Mount{}, false
}

// Carries is true if a path that is kept now shows the same data in the next layout. A volume
// that is dropped takes its data along, even from a directory that is kept by default.
func (l Layout) Carries(path string, next Layout) bool {
	if volume, onVolume := l.VolumeOf(path); onVolume {
		return slices.Contains(next.Volumes, volume)
	}
	return l.Keeps(path) && next.Keeps(path)
}
