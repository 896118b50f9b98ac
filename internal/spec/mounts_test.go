package spec

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
)

func mountUnit(name, contents string) string {
	return fmt.Sprintf(`"systemd":{"units":[{"name":%q,"contents":%q}]}`, name, contents)
}

func dataURL(text string) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(text))
}

func fstab(text string) string {
	return fmt.Sprintf(`"storage":{"files":[{"path":"/etc/fstab","append":[{"source":%q}]}]}`, dataURL(text))
}

func mountProblems(t *testing.T, sections ...string) error {
	t.Helper()
	m := Machine{PersistPaths: []string{"/data/a", "/srv/b", "/var/lib/my-app"}, Volumes: []Volume{{Name: "fast", Path: "/var/openebs/fast"}}}
	for _, section := range sections {
		snippet, err := ParseIgnitionSnippet(`{"ignition":{"version":"3.4.0"},` + section + `}`)
		if err != nil {
			t.Fatal(err)
		}
		m.IgnitionSnippets = append(m.IgnitionSnippets, snippet)
	}
	return errors.Join(m.CheckSnippetMounts()...)
}

func TestASnippetCannotMountOverWhatTheNodeKeeps(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte("/dev/sdb /var/lib/kubelet xfs defaults\n")); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	for want, section := range map[string]string{
		"/var/lib/etcd with var-lib-etcd.mount, which is on":  mountUnit("var-lib-etcd.mount", "[Mount]\nWhat=/dev/sdb\nWhere=/var/lib/etcd/\n"),
		"/var/lib/containerd with misnamed.mount":             mountUnit("misnamed.mount", "[Mount]\nWhere = /var/lib/containerd\n"),
		"mounts /var/lib/my-app with":                         mountUnit(`var-lib-my\x2dapp.mount`, "[Mount]\nWhat=/dev/sdb\n"),
		"/data with data.automount, above /data/a":            mountUnit("data.automount", "[Automount]\nWhere=/data\n"),
		"/srv/b with a.mount":                                 `"systemd":{"units":[{"name":"a.mount","dropins":[{"name":"a.conf","contents":"[Mount]\nWhere=/srv/b"}]}]}`,
		"/var/log with var-log.mount, above":                  `"storage":{"files":[{"path":"/etc/systemd/system/var-log.mount","contents":{"source":"https://example.com/a"}}]}`,
		"/var with /etc/fstab, above":                         fstab("# disks\nLABEL=a\t/var  ext4 defaults 0 0"),
		"/var/openebs/fast, which is the path of volume fast": fstab("/dev/sdb /var/openebs ext4 defaults\n"),
		"/var/lib/kubelet with /etc/fstab":                    `"storage":{"files":[{"path":"/etc/fstab","contents":{"compression":"gzip","source":"` + dataURL(packed.String()) + `"}}]}`,
	} {
		err := mountProblems(t, section)
		wantError(t, section, err, want)
		wantError(t, section, err, "volumes")
	}
	wantError(t, "a filesystem", failure(ParseIgnitionSnippet(`{"ignition":{"version":"3.4.0"},"storage":{"filesystems":[{"device":"/dev/sdb","format":"xfs","path":"/var/lib/etcd"}]}}`)), "volumes")
}

func TestMountsThatLoseNothingAreLeftAlone(t *testing.T) {
	for _, sections := range [][]string{
		{fstab("/dev/sdb /srv xfs\n/dev/sdc /var/lib xfs\n/dev/sdd /var/lib/longhorn xfs\n/dev/sde /data/ab xfs\n/dev/sdf /mnt xfs\n")},
		{fstab("#/dev/sdb /var/lib/etcd xfs\nLABEL=ROOT / ext4 noatime\n/dev/sdc none swap\n\n")},
		{mountUnit("a.service", "[Service]\nWhere=/var/lib/etcd\n")},
		{mountUnit("var.mount", "[Mount]\nWhere=/var\n"), `"systemd":{"units":[{"name":"var.mount","mask":true}]}`},
	} {
		if err := mountProblems(t, sections...); err != nil {
			t.Errorf("%s: %v", sections, err)
		}
	}
}
