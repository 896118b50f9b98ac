package host

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// locateLayout runs in a mount namespace. Its first directory is in RAM, and has a disk and the root filesystem mounted in it.
const locateLayout = `set -e
mount -t tmpfs none "$1"
cd "$1"
mkdir disk root 'a b'
truncate -s 8M image
mkfs.ext4 -q image
mount -t tmpfs none disk
mount -o loop image disk
mount --bind / root
mkdir disk/data
ln -s disk/data link
ln -s "$1/a b" disk/back
mkfifo pipe
exec bash -c "$2"`

func TestLocateTellsTheRootAndRAMFromDisksAndDevices(t *testing.T) {
	testenv.Root(t)
	testenv.Tool(t, "mkfs.ext4")
	dir := t.TempDir()
	cases := map[string]nodeapi.Location{
		"/":                    {Path: "/", Exists: true, OnRoot: true},
		"/no such/directory":   {Path: "/no such/directory", OnRoot: true},
		"/dev/null":            {Path: "/dev/null", Exists: true},
		dir + "/root":          {Path: dir + "/root", Exists: true, OnRoot: true},
		dir + "/pipe":          {Path: dir + "/pipe", Exists: true},
		dir + "/link":          {Path: dir + "/disk/data", Exists: true},
		dir + "/link/new\n$(x": {Path: dir + "/disk/data/new\n$(x"},
		dir + "/disk/back":     {Path: dir + "/a b", Exists: true, OnRoot: true},
	}
	var paths []string
	for path := range cases {
		paths = append(paths, path)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "unshare"), "--mount", "bash", "-c", locateLayout, "layout", dir, script("locate.sh"))
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(paths, "\x00")+"\x00"), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	locations, err := parseLocations(string(output), len(paths))
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range paths {
		if locations[i] != cases[path] {
			t.Errorf("%q is at %+v, want %+v", path, locations[i], cases[path])
		}
	}
	if _, err := parseLocations(string(output), len(paths)+1); err == nil {
		t.Error("an answer that is cut short was taken")
	}
}
