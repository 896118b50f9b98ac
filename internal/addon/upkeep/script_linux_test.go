package upkeep

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// run gives the script's functions to a test's commands, in place of its last
// lines. They run in dir, which stands for each of the node's directories.
func run(t *testing.T, dir, commands string, args ...string) {
	t.Helper()
	functions, _, _ := strings.Cut(script, "\ncase ")
	functions = strings.NewReplacer("/etc/kubernetes", dir, "/persist/snapshots", dir, "/run/liveboot", dir).Replace(functions)
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-c", functions + "\n" + commands, "upkeep"}, args...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// snapshotsLeft has the unit take a snapshot at each of these minutes, and returns those that are left.
func snapshotsLeft(t *testing.T, interval string, kept int, minutes []int) (left []int) {
	t.Helper()
	files, err := Files(spec.Cluster{SnapshotInterval: interval, SnapshotsKept: kept}, nil)
	if err != nil {
		t.Fatal(err)
	}
	unit := files[slices.IndexFunc(files, func(f spec.File) bool { return strings.HasSuffix(f.Path, "snapshot.service") })]
	arguments := regexp.MustCompile(`upkeep snapshot (.*)`).FindStringSubmatch(unit.Content)[1]
	var times []string
	for i, minute := range minutes {
		// A timer is not exact.
		times = append(times, time.Date(2030, 12, 31, 0, minute, 2-i%3, 0, time.UTC).Format("20060102T150405Z"))
	}
	dir := t.TempDir()
	run(t, dir, `
		stat() { echo 0; }
		df() { echo 2000000000; }
		etcdctl() { touch "${*: -1}"; }
		date() { if [[ $* == *%Y* ]]; then echo "$stamp"; else command date "$@"; fi; }
		touch scheduled-by-hand.db
		for stamp; do cmd_snapshot `+arguments+`; done
		test -e scheduled-by-hand.db`, times...)
	for i, name := range times {
		if _, err := os.Stat(filepath.Join(dir, "scheduled-"+name+".db")); err == nil {
			left = append(left, minutes[i])
		}
	}
	return left
}

func TestExtraSnapshotsDoNotPushOutOlderOnes(t *testing.T) {
	for name, c := range map[string]struct {
		interval    string
		kept        int
		taken, left []int
	}{
		"on schedule":          {"6h", 4, []int{0, 360, 720, 1080, 1440, 1800}, []int{720, 1080, 1440, 1800}},
		"four updates":         {"6h", 4, []int{0, 360, 720, 1080, 1090, 1100, 1110, 1120}, []int{0, 360, 720, 1080, 1120}},
		"and a day after them": {"6h", 4, []int{0, 360, 720, 1080, 1090, 1120, 1480, 1840, 2200}, []int{1120, 1480, 1840, 2200}},
		"never on schedule":    {"90m", 2, []int{0, 30, 60, 90, 120, 150, 180, 210}, []int{90, 180, 210}},
		"after a month off":    {"1h", 3, []int{0, 60, 120, 43200}, []int{60, 120, 43200}},
		"one kept":             {"1m", 1, []int{0, 1, 2}, []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := snapshotsLeft(t, c.interval, c.kept, c.taken); !slices.Equal(got, c.left) {
				t.Errorf("got %v, want %v", got, c.left)
			}
		})
	}
}

func TestSnapshotsWithNoScheduleAreCounted(t *testing.T) {
	run(t, t.TempDir(), `
		touch upgrade-20300101T00000{1,2,3,4,5}Z.db
		prune upgrade 3
		[[ $(echo *) == "$(echo upgrade-20300101T00000{3,4,5}Z.db)" ]]`)
}

func TestARenewalReplacesOnlyKubeadmsFiles(t *testing.T) {
	run(t, t.TempDir(), `
		mkdir -p pki/etcd
		touch "${certificates[@]/%/.crt}" "${certificates[@]/%/.key}" "${kubeconfigs[@]}" super-admin.conf
		echo old | tee edited.conf >withdrawn.conf
		# The declared files change while kubeadm runs.
		unshare() {
			echo new | tee edited.conf .liveboot-renewal/{,super-}admin.conf
			rm withdrawn.conf
		}
		renew_control_plane
		set -x
		[[ $(cat edited.conf {,super-}admin.conf) == $'new\nnew\nnew' && ! -e withdrawn.conf ]]`)
}
