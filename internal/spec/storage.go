package spec

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	sizeForm = regexp.MustCompile(`^(\d{1,9}(?:\.\d{1,3})?) ?([MGT])(I?)B?$`)
	// A persisted path is a word of the node's script, and a mount point.
	persistPathForm = regexp.MustCompile(`^(?:/[A-Za-z0-9_@+][A-Za-z0-9_@+.-]{0,254})+$`)
)

// ParsePersistSize takes a size with a unit, such as 100GiB, 100Gi or 1.5 TB,
// and returns bytes, rounded down to a whole MiB.
func ParsePersistSize(s string) (int64, error) {
	parts := sizeForm.FindStringSubmatch(strings.ToUpper(word(s)))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a size; give a number and a unit, like 100GiB or 2TB", s)
	}
	size := resource.MustParse(parts[1] + parts[2] + strings.ToLower(parts[3]))
	bytes := size.Value() >> 20 << 20
	if size.CmpInt64(MinPersistBytes) < 0 || size.CmpInt64(MaxPersistBytes) > 0 {
		return bytes, fmt.Errorf("a persistent partition cannot have %s; use from 4GiB to 1024TiB", s)
	}
	return bytes, nil
}

var unpersistablePaths = []reservation{
	{"the OS, its extensions and the network plugin put their programs there at each boot; use another directory in /opt, /var/lib or /srv", []string{
		"/opt/bin", "/opt/cni", "/opt/extensions",
	}},
	{"it must be empty or the OS's own at each boot; use a directory in /var/lib or /srv", []string{
		"/boot", "/oem", "/run", "/tmp", "/var/run", "/var/lock", "/var/tmp",
		"/etc/systemd", "/etc/extensions", "/etc/containerd", "/etc/ssl", "/etc/udev", "/home/core/.ssh",
	}},
	{"it is always persisted; remove it", persistedPaths[0].paths},
}

// ParsePersistPath takes a directory that is to outlast reboots.
func ParsePersistPath(s string) (string, error) {
	p := path.Clean(word(s))
	if len(p) > MaxPathBytes || !persistPathForm.MatchString(p) || strings.Contains(s, "/..") {
		return p, fmt.Errorf("%q is not a directory that can be persisted; give an absolute path of letters, digits and _@+.-, like /var/lib/tailscale", s)
	}
	reservations := slices.Concat(systemPaths, unpersistablePaths)
	if r, ok := reservationOf(p, reservations); ok {
		return p, fmt.Errorf("%s cannot be persisted: %s", p, r.reason)
	}
	for _, r := range reservations {
		if i := slices.IndexFunc(r.paths, func(reserved string) bool { return strings.HasPrefix(reserved, p+"/") }); i >= 0 {
			return p, fmt.Errorf("%s cannot be persisted, since that would hide %s; name the directories in it that you need", p, r.paths[i])
		}
	}
	return p, nil
}

// ParsePersistPaths returns the directories sorted, each once.
func ParsePersistPaths(list []string) ([]string, error) {
	paths, err := parseEach(list, ParsePersistPath)
	paths = sortedSet(paths)
	problems := []error{err, CheckCount("paths", len(paths), MaxPersistPaths)}
	for _, p := range paths {
		for parent := path.Dir(p); len(parent) > 1; parent = path.Dir(parent) {
			if slices.Contains(paths, parent) {
				problems = append(problems, fmt.Errorf("%s is inside %s, which is persisted already; remove it", p, parent))
			}
		}
	}
	return paths, errors.Join(problems...)
}
