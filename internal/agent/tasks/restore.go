//go:build linux

package tasks

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SnapshotPath is where the task Restore finds its snapshot.
const SnapshotPath = etcdDir + "/.liveboot-snapshot"

// restore makes the snapshot the data of a new etcd cluster, and starts the control plane on that.
func restore(c config) error {
	m, err := ownMember(c)
	if err != nil {
		return err
	}
	if err := withEtcdPrograms(func(programs, image string) error { return restoreEtcd(m, programs, image) }); err != nil {
		return err
	}
	return initCluster(c)
}

func restoreEtcd(m member, programs, image string) error {
	tool := programs + "/etcdutl"
	if _, err := exec.LookPath(tool); err != nil {
		// Images of etcd 3.5 may have only etcdctl, which then can restore too.
		if !strings.Contains(image, ":3.5.") {
			return fmt.Errorf("%s has no etcdutl to restore with; set kubernetes_version to a later patch release", image)
		}
		tool = programs + "/etcdctl"
	}
	revision, err := snapshotRevision(tool)
	if err != nil {
		return err
	}
	// Kubelets remember revisions from after the snapshot, and from earlier restores.
	// One beyond those, with all before it compacted, makes them list everything afresh.
	// The time in microseconds is such a one, as no etcd writes that often.
	bump := time.Now().UnixMicro() - revision
	if bump <= 0 {
		bump = 1_000_000_000
	}
	args := slices.Concat([]string{"snapshot", "restore", SnapshotPath}, m.newClusterFlags(),
		[]string{"--bump-revision", strconv.FormatInt(bump, 10), "--mark-compacted"})
	return inOrder(
		func() error { return remove(newEtcdDir) },
		func() error { return run(tool, args...) },
		installNewEtcdData,
		func() error { return os.Remove(SnapshotPath) },
	)
}

func snapshotRevision(tool string) (int64, error) {
	text, err := output(tool, "snapshot", "status", SnapshotPath, "--write-out", "json")
	if err != nil {
		return 0, err
	}
	var status struct {
		Revision *int64 `json:"revision"`
	}
	if json.Unmarshal([]byte(text), &status) != nil || status.Revision == nil {
		return 0, fmt.Errorf("the snapshot's status has no revision: %s", text)
	}
	return *status.Revision, nil
}
