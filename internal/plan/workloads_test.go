package plan

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func runningWith(booted nodeapi.Config, declared spec.Machine) (s Situation) {
	s.Seen.Machine = declared
	s.Seen.Login = evidence.Login{Answer: evidence.LetIn, Identity: nodeapi.Identity{MACs: []spec.MAC{""}}, Status: nodeapi.Status{Config: booted, Record: &nodeapi.Record{}}}
	return s
}

func inRAM(path string) evidence.Fact[nodeapi.Location] {
	return evidence.Known(nodeapi.Location{Path: path, Exists: true, OnRoot: true})
}

func TestWhichPersistentVolumesAreLost(t *testing.T) {
	onDisk := func(path string) evidence.Fact[nodeapi.Location] {
		return evidence.Known(nodeapi.Location{Path: path, Exists: true})
	}
	booted := nodeapi.Config{Paths: []string{"/opt/old", "/var/lib/old"}, Volumes: []nodeapi.Mount{{Name: "a", Path: "/srv/a"}, {Name: "b", Path: "/srv/b"}}}
	declared := spec.Machine{PersistPaths: []string{"/new"}, Volumes: []spec.Volume{{Name: "a", Path: "/srv/a"}, {Name: "renamed", Path: "/srv/b"}}}
	for _, c := range []struct {
		path     string
		location evidence.Fact[nodeapi.Location]
		want     string
	}{
		{path: "/var/lib/old/x"},
		{path: "/srv/a/x"},
		{"/new/x", inRAM("/new/x"), ""},
		{"/new/x", evidence.Unknown[nodeapi.Location](errors.New("it hangs")), ""},
		{"/dev/disk/by-id/x", onDisk("/dev/sdb"), ""},
		{"/link", onDisk("/var/lib/x"), ""},
		{"/link", inRAM("/data/x"), `persist_paths: "/data/x"`},
		{"/link", onDisk("/srv/b/x"), "the volume b"},
		{"/srv/b/x", onDisk("/srv/b/x"), "the volume b"},
		{"/opt/old/x", onDisk("/persist/paths/opt/old/x"), `persist_paths: "/opt/old"`},
		{"/run/x", inRAM("/run/x"), "cannot be kept"},
		{"/data", evidence.Unknown[nodeapi.Location](errors.New("it hangs")), "it hangs"},
	} {
		err := RefuseLosses(runningWith(booted, declared), []evidence.PersistentVolume{{Name: "pv", Path: c.path, Placed: true, Location: c.location}})
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gave %v, want %q", c.path, err, c.want)
		}
	}
}

func TestARefusalIsBoundedAndItsEntriesDoNotNest(t *testing.T) {
	var volumes []evidence.PersistentVolume
	for i := range 30 {
		path := []string{"/data/a/b", "/data/a-b", "/data/a"}[i%3]
		volumes = append(volumes, evidence.PersistentVolume{Name: fmt.Sprint(i), Path: path, Location: inRAM(path)})
	}
	err := RefuseLosses(runningWith(nodeapi.Config{}, spec.Machine{}), volumes)
	if want := "and 10 more\nAdd to the node's persist_paths: \"/data/a\", \"/data/a-b\"\n"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v", err)
	}
}
