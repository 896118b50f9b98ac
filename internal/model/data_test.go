package model

import (
	"context"
	"maps"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// ownDisk is where a snippet mounts a disk on every machine.
const ownDisk = "/mnt/disk"

// datum is what a workload has written into a directory.
type datum struct {
	path string
	// claimed is true while a PersistentVolume of this node leads to it.
	claimed bool
}

// store is a filesystem.
type store map[*datum]bool

// storage is a machine's, beside its partition.
type storage struct {
	// installedRoot is that of the OS on the disk.
	installedRoot store
	// owedRoot is the referee's note of that root, from a reset until the boot.
	owedRoot    store
	snippetDisk store
	volumes     map[string]*volume
	// data is all that has been written, whether or not it is still there.
	data []*datum
	// noSpareDisk leaves none for a new volume, and with usedSpareDisk that has someone's data.
	noSpareDisk, usedSpareDisk bool
	// oldEntry and oldInstall boot with the script of 0.1.0.
	oldEntry, oldInstall bool
}

func blankStorage() storage {
	return storage{installedRoot: store{}, snippetDisk: store{}, volumes: map[string]*volume{}}
}

type volume struct {
	data    store
	missing bool
}

// attach puts the partition to use, and the volumes that are there.
func (s *server) attach(os *boot) {
	d := s.disk
	os.open, os.hostKey, os.check, d.tampered = true, d.hostKey, d.check(), ""
	os.mounted = map[string]*volume{}
	for _, m := range os.config.Volumes {
		if v := s.volumes[m.Name]; v != nil && !v.missing {
			os.mounted[m.Name] = v
		}
	}
	if os.keepsDefaults = os.revision > 0; os.keepsDefaults && (!os.live || !os.config.Install) {
		move(os.root, d.data, func(path string) bool { return spec.IsKept(path, os.config.Paths) })
	}
}

func move(from, to store, wanted func(path string) bool) {
	for d := range from {
		if wanted(d.path) {
			delete(from, d)
			to[d] = true
		}
	}
}

func (os *boot) lacksVolume() bool { return len(os.mounted) < len(os.config.Volumes) }

// volumeAt returns nil for a path that is on none, or on one that is not mounted.
func (os *boot) volumeAt(path string) (v *volume, declared bool) {
	for _, m := range os.config.Volumes {
		if spec.IsWithin(path, m.Path) {
			return os.mounted[m.Name], true
		}
	}
	return nil, false
}

// storeAt is where a path of the running machine leads. It is nil at a bare mount point.
func (s *server) storeAt(path string) (where store, isRoot bool) {
	os := s.os
	switch v, declared := os.volumeAt(path); {
	case spec.IsWithin(path, ownDisk):
		return s.snippetDisk, false
	case !os.open || s.disk == nil || s.isInstaller():
	case v != nil:
		return v.data, false
	case declared:
		return nil, false
	case spec.IsWithin(path, os.config.Paths...), os.keepsDefaults && spec.IsKept(path, nil):
		return s.disk.data, false
	}
	return os.root, true
}

func (s *server) seesEtcdData() bool {
	v, declared := s.os.volumeAt(spec.EtcdDirectory)
	return v == s.disk.etcdVolume && declared == (v != nil)
}

// write has a pod write, if one can run.
func (s *server) write(path string, claimed bool) {
	if !s.runsKubelet() {
		return
	}
	d := &datum{path, claimed}
	where, _ := s.storeAt(path)
	where[d], s.data = true, append(s.data, d)
}

// holds is true if the data could still be had from the machine.
func (s *server) holds(d *datum) bool {
	for _, v := range s.volumes {
		if v.data[d] && !v.missing {
			return true
		}
	}
	return s.os != nil && s.os.root[d] || s.disk != nil && s.disk.data[d] || s.installed.BootDigest != "" && s.installedRoot[d] || s.snippetDisk[d]
}

// unseen lists the data that a pod would miss, although the machine has it.
func (s *server) unseen() (paths []string) {
	for _, d := range s.data {
		if where, _ := s.storeAt(d.path); s.holds(d) && !where[d] {
			paths = append(paths, d.path)
		}
	}
	return paths
}

func (s *server) unmoved(paths []string) (dirs []string) {
	for d := range s.os.root {
		if spec.IsKept(d.path, paths) {
			dirs = append(dirs, d.path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}

func (s *server) describeStorage(status *nodeapi.Status) {
	if s.os.revision == 0 || s.isInstaller() {
		return
	}
	status.Unmoved, status.Space = s.unmoved(nil), s.space
	for _, m := range s.os.config.Volumes {
		v := nodeapi.VolumeStatus{Mount: m}
		if s.os.mounted[m.Name] == nil {
			v.Problem, v.Missing = "no disk has it", s.volumes[m.Name] != nil && s.volumes[m.Name].missing
		} else {
			v.Space = s.volumeSpace
		}
		status.Volumes = append(status.Volumes, v)
	}
}

func (s *server) checkRoom(paths []string) error {
	if s.cramped && len(s.unmoved(paths)) > 0 {
		return &nodeapi.FailedError{Message: "the data does not fit the partition"}
	}
	return nil
}

// checkVolumes keeps to the consent that it is given, as the agent does.
func (s *server) checkVolumes(volumes []spec.Volume, consent spec.Consent, anew bool) error {
	for _, wanted := range volumes {
		switch v := s.volumes[wanted.Name]; {
		case v != nil && !v.missing:
		case s.disk.had[wanted.Name] && !anew:
			return &nodeapi.RefusedError{Finding: "the disk of the volume " + wanted.Name + " is missing", Remedy: "Put it back, or taint the node"}
		case s.noSpareDisk:
			return &nodeapi.RefusedError{Finding: "no disk will do for the volume " + wanted.Name, Remedy: "Add one"}
		case s.usedSpareDisk && !consent.AllowWipe:
			return &nodeapi.RefusedError{Finding: "the disk holds data", Remedy: "Set allow_wipe"}
		}
	}
	return nil
}

func moveData(r *rack, t task, s *server, paths []string) error {
	if err := s.checkRoom(paths); err != nil || len(s.unmoved(paths)) == 0 {
		return err
	}
	judgeStopping(r, t, s, func() { s.os.stopped = true })
	move(s.os.root, s.disk.data, func(path string) bool { return spec.IsKept(path, paths) })
	return nil
}

func claimVolumes(r *rack, t task, s *server, o nodeapi.ClaimVolumes) (warnings []string, err error) {
	d := s.disk
	if s.isInstaller() {
		r.violate("the installer on %s is to claim the volumes", s.Name)
	}
	if err := s.checkVolumes(o.Volumes, o.Consent, o.Anew); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(d.had)) {
		if slices.ContainsFunc(o.Volumes, func(v spec.Volume) bool { return v.Name == name }) {
			continue
		}
		if v := s.volumes[name]; v != nil && v == d.etcdVolume && v.missing && !o.Anew {
			return nil, &nodeapi.RefusedError{Finding: "the disk with etcd's data is missing", Remedy: "Put it back, or taint the node"}
		} else if v != nil && v == d.etcdVolume {
			if d.etcdVolume = nil; v.missing {
				d.etcd = etcdData{}
			}
		}
		delete(d.had, name)
		warnings = append(warnings, "the volume "+name+" was let go, with its data")
	}
	for _, wanted := range o.Volumes {
		v := s.volumes[wanted.Name]
		if v == nil || v.missing {
			judgeNewVolume(r, t, s, wanted.Name)
			if v != nil && v == d.etcdVolume {
				d.etcd = etcdData{}
			}
			v = &volume{data: store{}}
			s.volumes[wanted.Name], s.usedSpareDisk = v, false
		}
		if wanted.Path == spec.EtcdDirectory {
			d.etcdVolume = v
		}
		move(d.data, v.data, func(path string) bool { return spec.IsWithin(path, wanted.Path) })
		d.had[wanted.Name], s.os.mounted[wanted.Name] = true, v
	}
	return warnings, nil
}

func (l *session) Locate(ctx context.Context, paths []string) (locations []nodeapi.Location, err error) {
	err = l.read(ctx, func() {
		l.p.locates++
		for _, path := range paths {
			where, isRoot := l.s.storeAt(path)
			exists := slices.ContainsFunc(l.s.data, func(d *datum) bool { return d.path == path && where[d] })
			locations = append(locations, nodeapi.Location{Path: path, Exists: exists, OnRoot: isRoot})
		}
	})
	return locations, err
}

func (a modelAPI) LocalVolumes(ctx context.Context) (volumes []kube.LocalVolume, err error) {
	err = a.read(ctx, func(r *rack) error {
		if r.volumeLists++; r.volumesForbidden {
			return errForbidden
		}
		for _, name := range everyone {
			for _, d := range r.servers[name].data {
				if d.claimed && r.nodes[name] != nil {
					volumes = append(volumes, kube.LocalVolume{Name: "pv-" + name, Claim: "default/data", Path: d.path, On: []string{name}})
				}
			}
		}
		volumes = append(volumes, r.unpinned...)
		return nil
	})
	return volumes, err
}
